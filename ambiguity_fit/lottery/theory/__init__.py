"""The mathematics of a Beta belief that is fenced to a mask."""
