"""The text of a paper: its tables, its methods paragraph and its references."""
