"""Theories of the bandit task."""
