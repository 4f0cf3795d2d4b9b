"""`nsmpi run`: walker groups on ranks, advanced in blocks, and checkpointed into the run file."""
