"""Theories of the inference task."""
