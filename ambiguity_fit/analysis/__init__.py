"""What to ask of a finished fit: comparison, predictive checks, regressors, predictions."""
