# One learner's JupyterLab, alone or under JupyterHub on Kubernetes. See docs/hosting.md.

# The devel image has the toolkit, which two lessons need to run all their experiments live.
ARG BASE=nvidia/cuda:13.0.2-devel-ubuntu24.04
FROM ${BASE}
ARG EXTRAS=[cu13]

RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/*

# The base image says `all`, and so gets every card where NVIDIA's runtime is the default. Both
# `docker run --gpus` and a pod's request for a GPU override this value.
ENV NVIDIA_VISIBLE_DEVICES=void

ENV PATH=/opt/sync-widgets/bin:${PATH}
COPY . /usr/src/sync-widgets
RUN python3 -m venv /opt/sync-widgets \
    && pip install --no-cache-dir "/usr/src/sync-widgets${EXTRAS}" "jupyterhub==5.*"

# JupyterHub's Helm chart expects user 1000 with this home. Ubuntu comes with that user.
RUN usermod --login jovyan --home /home/jovyan --move-home ubuntu
USER 1000
WORKDIR /home/jovyan

# JupyterLab makes a token at each start, and prints it.
EXPOSE 8888
CMD ["sync-widgets", "lab", "--", "--no-browser", "--ip=0.0.0.0"]
