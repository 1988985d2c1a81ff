"""Files: the model file, tables, LIBSVM's format, and which column is what."""
