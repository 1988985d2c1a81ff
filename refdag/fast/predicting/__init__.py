"""The labels of `Model.outputs`, from fewer and cheaper kernel values."""
