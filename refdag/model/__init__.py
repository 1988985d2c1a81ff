"""Fitted, immutable data; its evaluation; and its file."""
