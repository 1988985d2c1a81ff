"""Proposals for the optimum of a binary problem. docs/solver.md has the method."""
