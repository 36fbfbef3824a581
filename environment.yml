name: brainnb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - mne-base>=1.13
  - nilearn>=0.12
  - numba>=0.61,<0.69
  - numpy>=2.1
  - papermill>=2.6
  - pytorch-cpu>=2.6
  - scipy>=1.15
  - seaborn>=0.13
  - pip
  # brainnb itself, and the rest of what pyproject.toml lists.
  - pip:
      - -e .
