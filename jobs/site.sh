# shellcheck shell=bash
# All that belongs to your cluster. Every script in this folder reads this file: edit no other.

# Where jobs go. submit.sh passes these to sbatch.
# export SBATCH_ACCOUNT=my_project
# export SBATCH_PARTITION=compute

# The modules that nsmpi was installed with.
# module load gcc openmpi python

# The virtual or conda environment that holds nsmpi.
NSMPI_ENV=${NSMPI_ENV:-$NSMPI_JOBS/../.venv}
export PATH=$NSMPI_ENV/bin:$PATH

# What starts one rank for each task of the job. It must match the MPI library:
#   mpiexec           the library's own, of MPICH or of Open MPI
#   srun --mpi=pmi2   MPICH and its relatives
#   srun --mpi=pmix   Open MPI
NSMPI_LAUNCHER=${NSMPI_LAUNCHER:-mpiexec}

# A job that is still unfinished after this many requeues gives up.
NSMPI_MOST_REQUEUES=${NSMPI_MOST_REQUEUES:-50}

# Options of sbatch for the report alone, such as --partition=serial where the sampling job's
# partition takes only large jobs.
NSMPI_REPORT_OPTIONS=${NSMPI_REPORT_OPTIONS:-}
