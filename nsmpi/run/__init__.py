"""A run: teams of walkers on ranks, advanced in blocks, and checkpointed into the run file."""
