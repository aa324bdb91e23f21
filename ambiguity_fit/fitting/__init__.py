"""Sampling, and the Fit with its summaries, checks and file."""
