"""The robust two-armed bandit in continuous time. docs/bandit.md describes the model."""
