"""The `refdag` command."""
