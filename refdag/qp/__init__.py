"""One binary problem. This package sees kernel values, y and C: never a class."""
