"""The mathematics. Knows no tables."""
