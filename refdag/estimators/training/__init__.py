"""From labelled rows to a `Fit`, by either route."""
