# MPICH and an h5py built with MPI, from conda-forge:
#   conda env create -f environment.yml && conda activate nsmpi && pip install .
name: nsmpi
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - pip
  - c-compiler
  - mpich
  - mpi4py>=4.0
  - h5py>=3.12=mpi_mpich*
  - numpy>=2.0
