"""Plumbing: array types, checks of input, limits, threads, workers and files."""
