"""Tables of estimates, each with whether the data determine it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiguity_fit.model.derived import with_derived
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.quantities import (
    correlations,
    derived_effects,
    effects,
    group_quantities,
    people,
)
from ambiguity_fit.model.terms.base import People, Quantity
from ambiguity_fit.model.terms.correlation import CORRELATION, LKJ_SHAPE
from ambiguity_fit.model.terms.effects import Effect
from ambiguity_fit.numerics.arrays import Arrays, Floats, quantiles
from ambiguity_fit.results.diagnostics import diagnose
from ambiguity_fit.results.ridges import Key, Ridges, find_ridges, on_ridges
from ambiguity_fit.tables.labels import joined

# Contraction is 1 - posterior variance / prior variance, on the latent scale.
UNDETERMINED_BELOW = 0.3
WEAK_BELOW = 0.7

ESTIMATE = ["median", "mean", "sd", "lower", "upper"]
GROUP_COLUMNS = [
    *("parameter", "level", *ESTIMATE),
    *("ess_bulk", "r_hat", "determined", "contraction", "ess_tail"),
]
SUBJECT_COLUMNS = [
    *("subject", "parameter", "level", *ESTIMATE),
    *("determined", "contraction", "ess_bulk", "r_hat", "ess_tail"),
]
EFFECT_COLUMNS = [
    *("parameter", "term", "median", "lower", "upper", "p_positive", "level", "mean", "sd"),
    *("ess_bulk", "r_hat", "determined", "contraction", "meaning", "ess_tail"),
]
CORRELATION_COLUMNS = [
    *("first", "second", "median", "lower", "upper", "p_positive", "mean", "sd"),
    *("ess_bulk", "r_hat", "determined", "contraction", "ess_tail"),
]
# The columns that pages and notebooks show, of those that a table has.
FOR_DISPLAY = [
    *("parameter", "level", "term", "within"),
    *("median", "lower", "upper", "p_positive", "determined"),
]

_PRIOR_DRAWS = 20_000
_SUBJECTS_AT_ONCE = 250


@dataclass(frozen=True)
class Summaries:
    """The tables, and what lies on a ridge."""

    group: pd.DataFrame
    subjects: pd.DataFrame
    effects: pd.DataFrame
    correlations: pd.DataFrame
    ridges: Ridges


def population_table(
    group: pd.DataFrame, effects: pd.DataFrame, pairs: pd.DataFrame
) -> pd.DataFrame:
    """Stack three tables. An effect's term, or a correlation's pair, goes in `level`."""
    tables = (
        group,
        effects.assign(level=list(map(joined, effects["level"], effects["term"]))),
        pairs.assign(
            parameter=CORRELATION, level=list(map(joined, pairs["first"], pairs["second"]))
        ),
    )
    return _stacked([table for table in tables if len(table)], GROUP_COLUMNS)


def summarise(plan: Plan, sampled: Arrays, observed: pd.DataFrame) -> Summaries:
    """Summarise posterior draws of `Plan.stored`, whose first axes are chain and draw."""
    prior = draw_priors(plan, (1, _PRIOR_DRAWS), np.random.default_rng(0), people=False)
    pairs = zip(group_quantities(plan, sampled), group_quantities(plan, prior), strict=True)
    # What has no variance under the prior is fixed, and is not listed.
    group = [(row, _contraction(row, was)) for row, was in pairs if was.latent.var() > 1e-20]
    changes = zip(effects(plan, sampled), effects(plan, prior), strict=True)
    judged = [(effect, _contraction(effect, was)) for effect, was in changes]

    usual, received = plan.equivalents.sets if plan.equivalents else ((), ())
    latents = {_key(row): row.latent for row, _ in group if not (row.cell or row.name in received)}
    if not plan.has_population:
        alone = people(plan, sampled, observed)
        latents |= {Key(row.parameter): row.latent for row in alone if not row.level}
    latents |= {_effect_key(effect): effect.latent for effect, _ in judged}
    restated = {k: each.sampled for each in plan.composites for k in each.meanings}
    ridges = find_ridges(
        plan, {k: x for k, x in latents.items() if restated.get(k[0], k[0]) == k[0]}
    )
    # A quantity that is computed from a parameter on a ridge is on that ridge too.
    on_ridge, totals = on_ridges(ridges), plan.task.totals
    on_ridge |= {
        key._replace(parameter=k) for key in on_ridge if key.name in usual for k in received
    }
    on_ridge |= {
        key._replace(parameter=k) for key in on_ridge for k, of in restated.items() if key[0] == of
    }
    if totals and any(
        plan.topic(key.name) == totals.family for key in on_ridge if not key.statistic
    ):
        on_ridge.add(Key(totals.name))
    subjects_on_ridge = set() if plan.has_population else on_ridge
    return Summaries(
        _group_table(plan, group, on_ridge),
        subject_table(plan, people(plan, sampled, observed), subjects_on_ridge),
        _effect_table(plan, judged, derived_effects(plan, sampled), on_ridge),
        correlation_table(plan, sampled),
        ridges,
    )


def correlation_table(plan: Plan, sampled: Arrays, partial: bool = False) -> pd.DataFrame:
    """Summarise each correlation, or each partial one."""
    rows, size = [], len(plan.correlation.named) if plan.correlation else 0
    # Under the LKJ prior, each is a Beta variable on (-1, 1) with these two shapes.
    shapes = 2 * LKJ_SHAPE + (0 if partial else size - 2)
    for (first, second), draws in correlations(plan, sampled, partial).items():
        labels = {"first": first, "second": second, "p_positive": (draws > 0).mean()}
        verdict = _verdict(1 - draws.var() * (shapes + 1), False)
        rows.append(_described(draws[..., None]).assign(**labels, **verdict))
    return _stacked(rows, CORRELATION_COLUMNS)


def estimates(draws: Floats) -> pd.DataFrame:
    """Summarise draws of shape (sample, quantity), with equal-tailed 95% intervals."""
    lower, median, upper = quantiles(draws.T, [0.025, 0.5, 0.975])
    columns = [median, draws.mean(axis=0), draws.std(axis=0, ddof=1), lower, upper]
    return pd.DataFrame(dict(zip(ESTIMATE, columns, strict=True)))


def _described(draws: Floats, diagnosis: dict[str, Floats] | None = None) -> pd.DataFrame:
    return estimates(draws.reshape(-1, draws.shape[-1])).assign(**diagnosis or diagnose(draws))


def _contraction[T: (Quantity, Effect)](posterior: T, prior: T) -> float:
    return float(1 - posterior.latent.var() / prior.latent.var())


def _verdict(contraction: float | Floats, on_ridge: bool) -> dict[str, object]:
    determined = (np.asarray(contraction) >= UNDETERMINED_BELOW) & (not on_ridge)
    return {"determined": determined, "contraction": contraction}


def _key(row: Quantity) -> Key:
    return Key(row.parameter, row.entry, statistic=row.statistic)


def _effect_key(effect: Effect) -> Key:
    return Key(effect.parameter, effect.level, effect.term)


def _group_table(
    plan: Plan, group: list[tuple[Quantity, float]], on_ridge: set[Key]
) -> pd.DataFrame:
    lost = plan.unidentified
    rows = [
        _described(draws[..., None]).assign(
            parameter=name,
            level=row.level,
            **_verdict(contraction, _key(row) in on_ridge or (row.name, row.level) in lost),
        )
        for row, contraction in group
        for name, draws in with_derived(plan, row.name, row.draws).items()
    ]
    table = _stacked(rows, GROUP_COLUMNS)
    order = np.argsort(pd.factorize(table["parameter"])[0], kind="stable")
    return table.iloc[order].reset_index(drop=True)


def subject_table(
    plan: Plan,
    everybody: Iterable[People],
    on_ridge: Collection[Key] = (),
    diagnosed: Arrays | None = None,
) -> pd.DataFrame:
    """Summarise each subject. Draws that came from no chain bring their own diagnostics."""
    tables = []
    for row in everybody:
        for start in range(0, len(plan.subjects), _SUBJECTS_AT_ONCE):
            some = slice(start, start + _SUBJECTS_AT_ONCE)
            natural = np.ascontiguousarray(row.draws[..., some])
            before = np.broadcast_to(row.prior_variance, len(plan.subjects))[some]
            contraction = 1 - row.latent[..., some].var(axis=(0, 1)) / before
            is_lost = (row.parameter, row.level) in plan.unidentified
            verdict = _verdict(contraction, is_lost or Key(row.parameter) in on_ridge)
            # A chain's diagnostics are rank-based, so they hold for a derived quantity too.
            diagnosis = (
                {k: x[some] for k, x in diagnosed.items()} if diagnosed else diagnose(natural)
            )
            labels = {"subject": plan.subjects[some], "order": range(len(plan.subjects))[some]}
            for name, draws in with_derived(plan, row.parameter, natural).items():
                table = _described(draws, diagnosis).assign(parameter=name, level=row.level)
                tables.append(table.assign(**labels, **verdict)[row.seen[some]])
    table = _stacked(tables, [*SUBJECT_COLUMNS, "order"]).sort_values("order", kind="stable")
    return table.drop(columns="order").reset_index(drop=True)


def _effect_table(
    plan: Plan, plain: list[tuple[Effect, float]], derived: list[Effect], on_ridge: set[Key]
) -> pd.DataFrame:
    def is_lost(effect: Effect) -> bool:
        row = effect.parameter, joined(effect.level, effect.term)
        return row in plan.unidentified or _effect_key(effect) in on_ridge

    judged = [(effect, _verdict(contraction, is_lost(effect))) for effect, contraction in plain]
    source = plan.derived and plan.derived.parameter
    judged += zip(derived, [v for effect, v in judged if effect.parameter == source], strict=True)
    judged.sort(key=lambda pair: pair[0].parameter in plan.inherited)
    rows = [
        _described(effect.draws[..., None]).assign(
            parameter=effect.parameter,
            term=effect.term,
            level=effect.level,
            meaning=effect.meaning,
            p_positive=(effect.draws > 0).mean(),
            **verdict,
        )
        for effect, verdict in judged
    ]
    return _stacked(rows, EFFECT_COLUMNS)


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=columns).astype({"determined": bool})
    return pd.concat(tables, ignore_index=True)[columns]
