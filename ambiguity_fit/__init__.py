"""Hierarchical Bayesian models of ambiguity attitudes and beliefs.

Names are imported on first use, because PyMC takes seconds to load. `__init__.pyi` lists them.
"""

from importlib.metadata import version

import lazy_loader

from ambiguity_fit.cache import prepare_pytensor

__version__ = version("ambiguity-fit")
prepare_pytensor()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
