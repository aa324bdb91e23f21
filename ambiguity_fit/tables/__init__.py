"""Files to tidy trials. Knows no models."""
