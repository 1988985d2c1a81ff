"""How the cells of a table, from a file or a data frame, become rows of features."""
