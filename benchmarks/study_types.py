"""Whether `types` recovers the shares of two agents, and who is which.

Run `python -m benchmarks.study_types --help`.
"""

import time

import cyclopts
import numpy as np
import pandas as pd

import ambiguity_fit as af

PAIRS = (("reu", "maxmin"), ("neutral", "reu"))


def mixed(
    shares: dict[str, float], design: str, subjects: int, seed: int, phi: str | None = None
) -> af.Trials:
    """Simulate people of each agent. Each one's id begins with the name of their agent."""
    tables = []
    for number, (agent, share) in enumerate(shares.items()):
        if count := round(share * subjects):
            people = pd.DataFrame({"subject": [f"{agent} {k}" for k in range(count)]})
            truth = {"phi": phi} if phi and agent == "reu" else None
            study = af.simulate(agent, design, people, truth=truth, seed=10 * seed + number)
            tables.append(study.trials.table)
    return af.read(pd.concat(tables, ignore_index=True))


def main(
    design: str = "both-colours",
    subjects: int = 60,
    shares: tuple[float, ...] = (0.0, 0.3, 0.7),
    pair: int | None = None,
    phi: str | None = None,
    seed: int = 1,
) -> None:
    """Print, for each mixture, the first agent's estimated share and the people assigned right.

    Args:
        shares: Of the first agent of each pair.
        pair: 0 for reu and maxmin alone, or 1 for neutral and reu alone.
        phi: The reu people's true phi, as in "Normal(-1, 0.8)". By default, the design's.
    """
    for first, second in PAIRS if pair is None else [PAIRS[pair]]:
        for share in shares:
            trials = mixed({first: share, second: 1 - share}, design, subjects, seed, phi)
            start = time.process_time()
            found = af.types(trials, [first, second], seed=seed, quiet=True)
            chances = found.subjects.pivot_table("probability", "subject", "model")
            right = np.mean(chances.idxmax(axis=1) == chances.index.str.split().str[0])
            row = found.table.iloc[0]
            print(
                f"{first} {share:g} with {second}: {row['median']:.2f} [{row['lower']:.2f}, "
                f"{row['upper']:.2f}], {right:.0%} assigned right, converged {found.converged}, "
                f"{time.process_time() - start:.0f} CPU s",
                flush=True,
            )
            print(*(f"    {text}" for text in found.messages if text.startswith("Run")), sep="\n")


if __name__ == "__main__":
    cyclopts.run(main)
