"""The engine's table: the chance that each of many possible people takes each lottery."""

import base64
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.lottery.candidates import packed
from ambiguity_fit.lottery.columns import CANDIDATES
from ambiguity_fit.lottery.experiment.designs import as_rows, identifying
from ambiguity_fit.lottery.experiment.particles import Particles
from ambiguity_fit.lottery.experiment.prior import DRAWS, Prior

REPEATS = 3
# The table has as many particles as keep it to about this many cells.
_CELLS, _FEWEST = 2**21, 1024
# A chance is stored in one byte, in even steps of log-odds. No answer is ever ruled out.
_LEVELS, _SUREST = 255, 7.0


def exported(prior: Prior, repeats: int = REPEATS) -> dict[str, Any]:
    """Return the table as plain data. It is the same every time, so Python and a browser agree."""
    repeats, count = checked_count("repeats", repeats, 1, 1_000_000), len(prior.candidates)
    size = 2 ** int(np.log2(np.clip(_CELLS / count, _FEWEST, DRAWS)))
    particles = Particles.spread(prior, size)
    chances = np.exp(particles.log_likelihood(range(count), 1))
    log_odds = logit(chances.clip(max=1)).clip(-_SUREST, _SUREST)
    codes = np.rint((log_odds / _SUREST + 1) * (_LEVELS - 1) / 2).astype(np.uint8)
    changing = [name for name, column in prior.plan.coded.items() if column.within]
    return {
        "candidates": as_rows(prior.candidates),
        "identifying": identifying(prior.candidates, [*prior.plan.declared.columns, *changing]),
        "first_row": {CANDIDATES: packed(prior.candidates)},
        "repeats": repeats,
        "levels": expit(np.linspace(-_SUREST, _SUREST, _LEVELS)).tolist(),
        "chances": _base64(codes),
        "quantities": [
            [*key, _base64(values.astype("<f8"))] for key, values in particles.values.items()
        ],
    }


def _base64(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
