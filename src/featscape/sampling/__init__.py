"""Landscapes too large to enumerate: uniform probes and iterated local search."""
