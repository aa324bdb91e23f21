"""Which model predicts the same answers best, and whether the data can say."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ambiguity_fit.agents.habits import HABITS, pull
from ambiguity_fit.analysis.importance import pareto_limit
from ambiguity_fit.analysis.loo import (
    SUBJECT_DRAWS,
    pointwise_loo,
    scores_cells,
    sequencewise_loo,
    subjectwise_loo,
)
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.model.description import error_differences
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.past import PAST, sequences
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.results.saved import Saved
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tables.record import counted

LEAST_DIFFERENCE = 4.0
LEAVE_OUT = ("trial", "sequence", "subject")
_BETWEEN_PEOPLE = (
    "The models differ in {}, which a person's other trials make all but needless. To judge what "
    "differs between people, use --leave-out subject."
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Saved):
    """The result of `compare`.

    Attributes:
        table: One row for each model, best first. `elpd_diff` is its elpd_loo less the best's,
            and `lower` and `upper` bound that with 95% confidence, taking subjects as clusters.
        subjects: Each model's elpd_loo for each subject, and how far it is behind their best.
        winner: The model that clearly beats every other, if there is one.
        messages: The verdict and its caveats, in words.
        leave_out: What was left out in turn: each "trial", "sequence" or "subject".
    """

    table: pd.DataFrame
    subjects: pd.DataFrame
    winner: str | None
    messages: list[str]
    leave_out: str = "trial"
    kind, title, number = "comparison", "Comparison", "{:.1f}"
    files: ClassVar = {"table": "comparison.csv", "subjects": "comparison_subjects.csv"}


def compare(
    *fits: FitLike | Iterable[FitLike] | Mapping[str, FitLike], leave_out: str = "trial"
) -> Comparison:
    """Compare fits of the same answers by leave-one-out cross-validation (PSIS-LOO).

    Args:
        fits: Two or more Fits or saved fits, or a list of them, or a dict that names them.
        leave_out: "trial" asks how well a model predicts one more answer of somebody whom it knows.
            "subject" asks how well it predicts all the answers of somebody new. Only that can
            judge a predictor between people, such as a diagnosis. Where people learn, "sequence"
            leaves out a whole round or block.

    Raises:
        InputError: If they were not fitted to the same answers.
    """
    if leave_out not in LEAVE_OUT:
        raise InputError(unknown_name("thing to leave out", leave_out, LEAVE_OUT))
    named = _named(fits)
    orders = _aligned(named)
    # A density cannot be compared with a probability. So if the fits score stated values in
    # different ways, all are scored by the probability of the answer's step (cell) of the scale.
    kinds = {tuple(map(fit.plan.options.get, ("rounded", "censored"))) for fit in named.values()}
    as_cells = len(kinds) > 1
    first, most_draws = next(iter(named)), np.inf
    of_trials = subject = named[first].trials.numbered.loc[orders[first], "subject"].to_numpy()
    sequence = _sequences(named, orders)
    if leave_out == "trial":
        scores = {k: pointwise_loo(fit, as_cells).loc[orders[k]] for k, fit in named.items()}
    elif leave_out == "sequence":
        if sequence is None or len(set(sequence)) == len(set(subject)):
            raise InputError("Nobody has several sequences here. Leave out trials, or subjects.")
        scores = {
            name: sequencewise_loo(fit, pd.Series(sequence, orders[name]), as_cells)
            for name, fit in named.items()
        }
        subject = pd.Series(subject).groupby(sequence).first().to_numpy()
    elif named[first].plan.has_population:
        scores = {name: subjectwise_loo(fit, as_cells) for name, fit in named.items()}
        subject, most_draws = scores[first].index.to_numpy(), SUBJECT_DRAWS
    else:
        raise InputError("These fits have one subject, so none can be left out. Leave out trials.")
    elpd = pd.DataFrame({name: loo["elpd"].to_numpy() for name, loo in scores.items()})
    elpd = elpd[elpd.sum().sort_values(ascending=False, kind="stable").index]

    # One person's trials are not independent evidence about which model suits people.
    clusters = elpd.groupby(subject).sum() if len(set(subject)) > 1 else elpd
    table = pd.DataFrame(
        {
            "elpd_loo": elpd.sum(),
            "se": clusters.std() * np.sqrt(len(clusters)),
            "p_loo": {name: loo["p_loo"].sum() for name, loo in scores.items()},
            **differences(clusters),
            "high_pareto_k": {
                k: _unreliable(named[k], loo, most_draws) for k, loo in scores.items()
            },
            "converged": {name: fit.checks.converged for name, fit in named.items()},
        },
        index=pd.Index(elpd.columns, name="model"),
    )
    winner, messages = _verdict(table, len(elpd), leave_out)
    if as_cells:
        rescored = listed(name for name, fit in named.items() if not scores_cells(fit))
        messages.append(
            f"So that all are on one scale, each answer under {rescored} is scored by the chance "
            "of its step of the scale, with the ends open, as the default model scores it."
        )
    messages += error_differences({name: fit.plan for name, fit in named.items()})
    if leave_out != "subject":
        messages += _between_people(named)
    if leave_out == "trial" and sequence is not None:
        messages.append(
            "Each trial is predicted from the history that the person really had, and stays in the "
            "history of later ones. To leave out whole rounds or blocks, use --leave-out sequence."
        )
    subjects = _by_subject(elpd, subject, pd.Series(of_trials).value_counts())
    return Comparison(table.reset_index(), subjects, winner, messages, leave_out)


def _sequences(fits: dict[str, Fit], orders: dict[str, pd.Index]) -> np.ndarray | None:
    """Number each trial's sequence, under the first fit that has any."""
    for name, fit in fits.items():
        found = sequences(fit.plan.task, fit.trials.numbered, fit.plan.declared.sequence)
        if found is not None:
            return found[orders[name]].to_numpy()
    return None


def differences(scores: pd.DataFrame) -> pd.DataFrame:
    """Return how far each column's total lies from the first's, where rows are independent."""
    behind = scores.sub(scores.iloc[:, 0], axis=0)
    total, error = behind.sum(), behind.std() * np.sqrt(len(scores))
    margin = stdtrit(len(scores) - 1, 0.975) * error
    ends = {"lower": total - margin, "upper": total + margin}
    return pd.DataFrame({"elpd_diff": total, "se_diff": error, **ends})


def _named(given: tuple) -> dict[str, Fit]:
    only = given[0] if len(given) == 1 else given
    sources = list(only.values() if isinstance(only, Mapping) else _listed(only))
    if len(sources) < 2:
        raise InputError("A comparison needs two fits or more.")
    fits = [as_fit(source) for source in sources]
    names = [fit.model.agent for fit in fits]
    if isinstance(only, Mapping):
        names = [str(name) for name in only]
    elif len(set(names)) < len(names):
        # The folder that the files share is left out of their names, as results are passed around.
        folders = [Path(x).absolute().parent.parts for x in sources if not isinstance(x, Fit)]
        by_depth = zip(*folders, strict=False)
        shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, by_depth)))
        names = [
            f"{name} #{position}"
            if isinstance(source, Fit)
            else Path(*Path(source).absolute().parts[shared:]).as_posix()
            for position, (name, source) in enumerate(zip(names, sources, strict=True), start=1)
        ]
    if len(set(names)) < len(names):
        raise InputError(f"A fit is given twice: {listed(names)}.")
    return dict(zip(names, fits, strict=True))


def _listed(given: object) -> Iterable:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _aligned(fits: dict[str, Fit]) -> dict[str, pd.Index]:
    """Return each fit's answered rows in one order, or refuse fits of different data."""
    tables = {}
    for name, fit in fits.items():
        modelled = [*fit.plan.task.modelled, *PAST, *map(pull, HABITS)]
        rows = observations(fit.trials).drop(columns=modelled, errors="ignore")
        tables[name] = rows.sort_values(["subject", *rows.columns.drop("subject")], kind="stable")
    (first, table), *others = tables.items()
    for name, rows in others:
        if difference := _difference(table, rows):
            raise InputError(
                f"{first} and {name} were fitted to different data, so their scores cannot be "
                f"compared: {difference}. Fit both to the same trials, with the same exclusions."
            )
    return {name: rows.index for name, rows in tables.items()}


def _difference(first: pd.DataFrame, second: pd.DataFrame) -> str:
    if set(first.columns) != set(second.columns):
        return "they are different tasks"
    if unpaired := set(first["subject"]) ^ set(second["subject"]):
        return f"only one has subject {listed(natural_order(unpaired))}"
    if len(first) != len(second):
        return f"one has {counted(len(first), 'answer')} and the other {len(second):,}"
    differs = np.any([first[name].to_numpy() != second[name].to_numpy() for name in first], axis=0)
    who = natural_order(first.loc[differs, "subject"].unique())
    return f"the trials or answers differ for subject {listed(who)}" if who else ""


def _unreliable(fit: Fit, scores: pd.DataFrame, most_draws: float) -> int:
    n_draws = int(min(fit.settings.chains * fit.settings.draws, most_draws))
    return int((~(scores["pareto_k"] <= pareto_limit(n_draws))).sum())  # NaN counts too


def _between_people(fits: dict[str, Fit]) -> list[str]:
    """Say so if the models differ in columns that describe people, which trials cannot judge."""
    lasting = [
        {k for k, column in fit.plan.coded.items() if not column.within}
        | {measure.column.name for measure in fit.plan.measures.values()}
        for fit in fits.values()
    ]
    differing = sorted(set.union(*lasting) - set.intersection(*lasting))
    return [_BETWEEN_PEOPLE.format(listed(differing))] if differing else []


def _verdict(table: pd.DataFrame, count: int, leave_out: str) -> tuple[str | None, list[str]]:
    best, rest = table.index[0], table.iloc[1:]
    # For models that predict nearly alike, the standard error of a difference is too small.
    close = rest.index[~((rest["upper"] < 0) & (rest["elpd_diff"] < -LEAST_DIFFERENCE))]
    winner = None
    if not table["converged"].all():
        stuck = listed(table.index[~table["converged"]])
        messages = [f"No winner is named, because {stuck} did not converge. Fit again first."]
    elif len(close):
        messages = [f"No winner: the data cannot tell {best} from {listed(close)}."]
        if len(worse := rest.index.drop(close)):
            messages.append(f"{best} predicts clearly better than {listed(worse)}.")
    else:
        winner = best
        margin = rest.iloc[0]
        messages = [
            f"{best} predicts best: it is ahead of {rest.index[0]} by {-margin['elpd_diff']:.1f} "
            f"[{-margin['upper']:.1f}, {-margin['lower']:.1f}]."
        ]
    if leave_out == "subject":
        messages.append("Each score is for all the answers of a person who was left out.")
    if len(shaky := table["high_pareto_k"][table["high_pareto_k"] > 0]):
        counts = listed(f"{number:,} under {name}" for name, number in shaky.items())
        messages.append(
            f"Of {count:,} {leave_out}s, some sway the fit too much to be left out reliably (high "
            f"Pareto k): {counts}. Their scores are optimistic, so distrust a small difference."
        )
    return winner, messages


def _by_subject(elpd: pd.DataFrame, subject: np.ndarray, counts: pd.Series) -> pd.DataFrame:
    sums = elpd.groupby(subject).sum().loc[list(natural_order(set(subject)))]
    stacked = sums.rename_axis(index="subject", columns="model").stack()
    table = stacked.rename("elpd_loo").reset_index()
    trials = table["subject"].map(counts)
    return table.assign(
        trials=trials,
        elpd_per_trial=table["elpd_loo"] / trials,
        elpd_diff=table["elpd_loo"] - table["subject"].map(sums.max(axis=1)),
    )
