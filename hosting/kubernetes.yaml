# Values for the Zero to JupyterHub chart, with JupyterHub 5.3 or a later 5.x. See docs/hosting.md.
# Replace everything in CAPITALS. The class's password is given on the command line.
hub:
  config:
    JupyterHub:
      # The chart's own default lets anyone in. This lets nobody in until it has a password.
      authenticator_class: shared-password
    Authenticator:
      allowed_users: [FIRST_LEARNER, SECOND_LEARNER]

proxy:
  https:
    # Let's Encrypt fails until the host name points here, so the second command turns this on.
    enabled: false
    hosts: [YOUR_HOST_NAME]
    letsencrypt:
      contactEmail: YOUR_EMAIL

singleuser:
  image:
    name: YOUR_REGISTRY/sync-widgets
    tag: YOUR_TAG
  cmd:
    - sh
    - -ec
    - |
      sync-widgets lab --no-start
      JUPYTER_CONFIG_PATH=$(sync-widgets lab --jupyter-config) exec jupyterhub-singleuser
  defaultUrl: /lab/tree/my-lessons/00_start_here.ipynb
  memory:
    guarantee: 1G
    limit: 4G
  storage:
    capacity: 1Gi
  # The image hides all GPUs. For live runs, these lines give each learner one card. Do not set
  # NVIDIA_VISIBLE_DEVICES in extraEnv: it would override the card that the cluster assigns.
  # extraResource:
  #   limits:
  #     nvidia.com/gpu: "1"
