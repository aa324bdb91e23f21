"""Models as data, and the PyMC graph built from them."""
