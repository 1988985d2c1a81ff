"""What users fit. An estimator holds its parameters and one immutable `Fit`."""
