import itertools

import numpy as np
import pandas as pd
import pytest

ODDS = [(0.25, 0.25), (0.5, 0.5), (0.75, 0.75), (0.38, 0.62), (0.25, 0.75), (0.13, 0.87)]


@pytest.fixture(scope="session")
def grid():
    """60 candidates against a sure 5."""
    pairs = itertools.product(ODDS, np.geomspace(6, 60, 10).round())
    rows = [(*odds, prize, 5.0) for odds, prize in pairs]
    return pd.DataFrame(rows, columns=["p_low", "p_high", "prize", "ref_prize"])
