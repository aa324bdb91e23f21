"""One file for each theory of how people answer."""
