"""From rows to a model: merged rows, binary problems, and certified nodes."""
