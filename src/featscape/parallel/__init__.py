"""Divide a space among threads or MPI ranks, and add up what they return."""
