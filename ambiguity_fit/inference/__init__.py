"""Inference from a count of signals."""
