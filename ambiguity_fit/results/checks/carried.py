"""Columns that no formula uses, but that put trials or people in groups."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import people_arrays
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.model.terms.predictors import MAX_LEVELS
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank
from ambiguity_fit.tasks.schemas import SCHEMAS

KIND = "people differ"
FALSE_ALARM = 0.005  # for all the columns together
_LEAST_EXPLAINED = 0.1  # of the variance between people
_MANY_GROUPS = 5  # from here on, a column serves better as a grouping than as a predictor


def grouping_columns(table: pd.DataFrame, observed: pd.DataFrame, used: list[str]) -> pd.DataFrame:
    """Return, as text, the columns that group the answered trials. A blank is NaN."""
    groups = {}
    for name, column in table.loc[observed.index].drop(columns=used, errors="ignore").items():
        count = column.nunique()
        is_lasting = column.groupby(observed["subject"]).nunique().max() == 1
        if 1 < count <= (observed["subject"].nunique() / 2 if is_lasting else MAX_LEVELS):
            text = column_text(column)
            text = text.mask(is_blank(text, NO_LABEL))
            if is_lasting or not _records_answers(text, observed):
                groups[name] = text
    return pd.DataFrame(groups, observed.index)


def used_columns(plan: Plan) -> list[str]:
    return [*plan.columns, *plan.declared.columns, *SCHEMAS[plan.task.name].columns]


def _records_answers(level: pd.Series, observed: pd.DataFrame) -> bool:
    """Whether a column follows from the answers, as a payoff does.

    It then has a level at which everybody answers alike, though not so at the others.
    """
    answers = observed["answer"]
    by_level = answers.groupby(level).agg(["size", "nunique", "first"])
    alike = by_level[(by_level["nunique"] == 1) & (by_level["size"] >= 10)]
    usual = alike["first"].map(answers.value_counts(normalize=True))
    return bool((usual ** alike["size"] < 1e-4).any())


def people_findings(
    evaluator: Evaluator, columns: pd.DataFrame, subject: pd.Series
) -> list[Finding]:
    """Find the columns by which people differ, in what the fit is about.

    Simulated answers cannot show that, since each person's own parameters take it up. So this ranks
    how far people lie from their population's mean, in a Kruskal-Wallis test.
    """
    plan, by_subject = evaluator.plan, columns.groupby(subject)
    lasting = by_subject.first().loc[:, by_subject.nunique().max() == 1].reindex(plan.subjects)
    if lasting.empty or not plan.has_population:
        return []
    deviations, findings = _deviations(evaluator), []
    for name, level in lasting.items():
        tests = [(*_explained(x, level), parameter) for parameter, x in deviations]
        chance, share, parameter = min(tests, default=(1.0, 0.0, ""))
        if chance * len(tests) * lasting.shape[1] < FALSE_ALARM and share >= _LEAST_EXPLAINED:
            count = level.nunique()
            figures = {"parameter": parameter, "share": share, "levels": count}
            figures["formula"] = formula_with(plan, parameter, str(name), count >= _MANY_GROUPS)
            findings.append(Finding(KIND, "warn", str(name), figures))
    return sorted(findings, key=lambda finding: -finding.figures["share"])


def formula_with(plan: Plan, parameter: str, column: str, as_grouping: bool = False) -> str:
    """Return a parameter's formula, with one more column."""

    def written(name: str) -> str:
        return name if name.isidentifier() else f"`{name}`"

    parts = []
    if term := plan.having(Regression).get(parameter):
        named = {
            k: f"C({written(k)})" if len(x.levels) > 2 and x.levels[0][-1].isdigit() else written(k)
            for k, x in term.predictors.items()
        }
        parts = [":".join(named[name] for name in product) for product in term.terms[1:]]
        parts += [f"(1 | {written(each.column.name)})" for each in term.groupings]
    parts.append(f"(1 | {written(column)})" if as_grouping else f"C({written(column)})")
    return f"{parameter} ~ {' + '.join(parts)}"


def _deviations(evaluator: Evaluator) -> list[tuple[str, np.ndarray]]:
    """Return people's latents less their means, for the first parameter and any with a formula."""
    plan, draws, found = evaluator.plan, evaluator.draws, []
    arrays, personal = people_arrays(plan), [k for k, x in plan.estimates.items() if x.n_latents]
    for name in personal:
        term = plan.estimates[name]
        population = term.population(draws, arrays[name])
        assert population is not None
        means = population.means.mean(axis=0)
        if isinstance(term, Regression) and (name == personal[0] or not term.is_inherited):
            latents = draws[term.key("people")].mean(axis=0)[:, 0]
            found += [(name, x) for x in latents - means[list(term.intercept_rows)]]
        elif isinstance(term, Varying) and name == personal[0]:
            found.append((name, parse_link(term.link).inverse(draws[name]).mean(axis=0) - means[0]))
    return found


def _explained(values: np.ndarray, level: pd.Series) -> tuple[float, float]:
    """Return the test's p value, and the share of the ranks' variance that the levels explain."""
    ranks = pd.Series(values, level.index)[level.notna()].rank()
    n, k = len(ranks), level.nunique()
    if n <= k or ranks.var() == 0:
        return 1.0, 0.0
    statistic = (n - 1) * ranks.groupby(level).transform("mean").var() / ranks.var()
    return float(chdtrc(k - 1, statistic)), float((statistic - k + 1) / (n - k))
