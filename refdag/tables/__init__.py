"""Tables, from files or data frames: reading them, and making them features."""
