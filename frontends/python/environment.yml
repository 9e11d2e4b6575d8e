# What the Python tests and mypy run in. test.sh creates this environment.
name: ferrite-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - auditwheel=6.6.0
  - cmake=4.4.4
  - hatchling=1.32.4
  - make=4.4.1
  - matplotlib-base=3.11.2
  - numpy=2.4.6
  - pip=26.2.1
  - pytest=9.1.1
  - pytorch-cpu=2.13.0
  - pip:
      - transformers==5.27.1
