"""The tape, and every use of a library's private interface. The package also runs without it."""
