# conda env create -f environment.yml && conda activate sync-widgets && sync-widgets lab
# For live runs on a GPU, then add: pip install -e ".[cu13]"
name: sync-widgets
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - anywidget>=0.9.13
  - ipywidgets>=8.1.5
  - jupyterlab>=4.2
  - matplotlib-base>=3.8
  - numba>=0.60
  - numpy>=2,<2.5 # numba-cuda cannot compile a kernel under 2.5
  - pip
  - pip:
      - -e .
