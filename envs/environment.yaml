# A conda environment with featscape's dependencies and conda-forge's MPICH. See docs/cluster.md.
name: featscape
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - mpich
  - mpi4py
  - pip:
      - -r requirements.txt
      - -e ..
