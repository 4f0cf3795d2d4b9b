"""MPI ranks, launchers, task farms, signals and failures."""
