"""Plots and pages. Each plot is a function that returns a matplotlib Figure."""
