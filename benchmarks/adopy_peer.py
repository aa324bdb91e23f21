"""Runs ADOpy's engine on simulated people. It needs only ADOpy, in an environment of its own."""

import sys
import time
from pathlib import Path

import numpy as np

# ADOpy 0.4.1 uses these names, which NumPy has removed.
vars(np).update(int=int, float=float)


def run(folder: Path) -> None:
    from adopy.tasks.cra import EngineCRA, ModelLinear

    given = np.load(folder / "task.npz")
    # The parameter grid of ADOpy's example notebook.
    grid = {
        "alpha": np.linspace(0, 3, 11)[1:],
        "beta": np.linspace(-3, 3, 11),
        "gamma": np.linspace(0, 5, 11)[1:],
    }
    names = ("p_var", "a_var", "r_var", "r_fix")
    engine = EngineCRA(ModelLinear(), {names: given["candidates"]}, grid)
    position = {tuple(row): k for k, row in enumerate(given["candidates"].round(3).tolist())}
    means, seconds = [], 0.0
    for chances, draws in zip(given["chances"], given["draws"], strict=True):
        engine.reset()
        for draw in draws:
            start = time.process_time()
            design = engine.get_design("optimal")
            chance = chances[position[tuple(round(float(design[name]), 3) for name in names)]]
            engine.update(design, {"choice": int(draw < chance)})
            seconds += time.process_time() - start
            means.append(engine.post_mean.to_numpy())
    shape = given["draws"].shape
    np.savez(
        folder / "adopy.npz", means=np.reshape(means, (*shape, 3)), seconds=seconds / len(means)
    )


if __name__ == "__main__":
    run(Path(sys.argv[1]))
