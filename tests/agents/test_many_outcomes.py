"""Options with many outcomes, and lists in which the chance changes, against plain loops."""

import io
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_priors
from tests.agents.test_events import mean_of

CASES = Path(__file__).parents[1] / "cases"
HIDDEN = None
OPTIONS = [
    [(3, 1)],
    [(10, 0.4), (-2, 0.6)],
    [(4, 0.2), (36, 0.3), (16, 0.5), (50, 0)],
    [(-9, 0.1), (-3, 0.2), (0, 0.3), (5, 0.25), (20, 0.15)],
    [(-1, 0.5), (-7, 0.25), (-4, 0.25)],
    [(12, HIDDEN), (-5, HIDDEN), (2, HIDDEN), (7, HIDDEN)],
    [(30, 0.25), (9, HIDDEN), (1, HIDDEN), (4, HIDDEN)],
    [(k - 4, 1 / 12) for k in range(12)],
]
PAIRS = [(one, other) for one in OPTIONS[1:] for other in OPTIONS if one is not other]


def as_table(pairs):
    rows = [
        {
            f"{side}{name}_{k}": value
            for side, option in zip(("", "ref_"), pair, strict=False)
            for k, outcome in enumerate(option, start=1)
            for name, value in zip(("outcome", "chance"), outcome, strict=True)
        }
        for pair in pairs
    ]
    return pd.DataFrame(rows, dtype=float).assign(subject="s")


def predictions(model, table):
    plan, observed = planned(model, af.read(table))
    return Evaluator(plan, draw_priors(plan, (1, 1), np.random.default_rng(1))).predictions(
        observed
    )[0]


def utility(x):
    return x**0.7 if x >= 0 else -1.8 * (-x) ** 0.7


def value(option, match, curvature):
    """Cumulative prospect theory, from the matching probability of each outcome or a better."""
    ranked = sorted((x for x in option if x[1] != 0), reverse=True)
    hidden, rest = sum(p is HIDDEN for _, p in ranked), 1 - sum(p or 0 for _, p in ranked)
    m = [0.0]
    for k in range(1, len(ranked)):
        known, seen = sum(p or 0 for _, p in ranked[:k]), sum(p is HIDDEN for _, p in ranked[:k])
        m.append(
            match(known, rest, seen, hidden) if 0 < seen < hidden else known + rest * (seen > 0)
        )
    m.append(1.0)
    w = lambda p: np.exp(-((-np.log(p)) ** curvature)) if p > 0 else 0.0  # noqa: E731
    return sum(
        utility(x) * (w(m[k + 1]) - w(m[k]) if x >= 0 else w(1 - m[k]) - w(1 - m[k + 1]))
        for k, (x, _) in enumerate(ranked)
    )


def max_min(known, rest, seen, hidden):
    return known + 0.6 * rest * seen / hidden


def smooth(known, rest, seen, hidden):
    chance = lambda p: known + rest * (0.01 * seen / hidden + 0.99 * p)  # noqa: E731
    return float(1 / mean_of(lambda p: 1 / chance(p), mpmath.mpf(seen), hidden - seen))


@pytest.mark.parametrize("curvature", [1.0, 0.6])
@pytest.mark.parametrize(
    ("agent", "attitude", "match"),
    [("maxmin", {"aversion": 0.4}, max_min), ("reu", {"phi": -1.0}, smooth)],
)
def test_values_are_weighted_by_rank(agent, attitude, match, curvature):
    options = {"utility": "power", "weighting": "none" if curvature == 1 else "prelec"}
    fixed = (
        attitude
        | {"rho": 0.7, "loss_aversion": 1.8}
        | ({} if curvature == 1 else {"prelec": curvature})
    )
    model, worth = (
        af.Model(agent, options=options, fixed=fixed),
        {id(x): value(x, match, curvature) for x in OPTIONS},
    )
    expected = []
    for one, other in PAIRS:
        possible = [utility(x) for x, p in (*one, *other) if p != 0]
        expected.append((worth[id(one)] - worth[id(other)]) / np.ptp(possible))
    found = predictions(model, as_table(PAIRS).assign(choice=1, in_list=0))
    np.testing.assert_allclose(found, expected, atol=1e-8, rtol=0)

    priced = OPTIONS[2:]
    sure = [brentq(lambda x, k=k: utility(x) - worth[id(k)], -50, 50) for k in priced]
    table = af.read(as_table([[x] for x in priced]).assign(ce=sure)).table
    model = af.Model(agent, options=options, fixed=fixed, estimate=["noise"])
    expected = (table["ce"] - table["other"]) / (table["prize"] - table["other"])
    np.testing.assert_allclose(predictions(model, table), expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize("agent", ["reu", "maxmin"])
def test_two_outcomes_are_the_usual_table(agent):
    usual = af.simulate(agent, "mixed-signs", 2, seed=1).trials.table
    usual = usual.assign(p_high=np.where(usual["p_low"] < usual["p_high"], 1, usual["p_high"]))
    usual = usual.assign(p_low=usual["p_low"].mask(usual["p_high"] == 1, 0))
    chance = usual["p_low"].where(usual["p_high"] < 1)
    listed = usual[["subject", "choice"]].assign(
        outcome_1=usual["other"],
        chance_1=1 - chance,
        outcome_2=usual["prize"],
        chance_2=chance,
        ref_outcome_1=usual["ref_prize"],
    )
    found = []
    for table in (usual, listed.assign(in_list=0)):
        plan, observed = planned(af.Model(agent), af.read(table))
        draws = draw_priors(plan, (1, 3), np.random.default_rng(1))
        found.append(Evaluator(plan, draws).log_likelihood(observed))
    np.testing.assert_allclose(*found, atol=1e-10, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"utility": "levels"}, {"choice_rule": "ratio"}])
def test_gradients_and_simulated_answers(options):
    design = as_table(PAIRS[:3] + PAIRS[8:9] if options else PAIRS).drop(columns="subject")
    design = "three-outcomes" if "utility" in options else design
    assert af.check_agent(af.Model("maxmin", options=options), design)


def test_the_table_reads_back_and_bad_ones_are_refused():
    table = as_table(PAIRS).assign(choice=1, in_list=0)
    af.write_csv((trials := af.read(table)).table, text := io.StringIO())
    pd.testing.assert_frame_equal(
        af.read(pd.read_csv(io.StringIO(text.getvalue()))).table, trials.table
    )
    for change, message in [
        ({"chance_1": 0.9}, "add up to"),
        ({"chance_1": 40}, "percent"),
        ({"outcome_13": 1}, "at most 12"),
        ({"prize": 99}, "not what outcome_1"),
    ]:
        with pytest.raises(af.InputError, match=message):
            af.read(table.assign(**change))


def test_three_outcomes_are_never_read_as_two(tmp_path):
    two = {
        "prize": "high",
        "other": "low",
        "p": "left_p_high",
        "ref_prize": "high",
        "ref_other": "low",
    }
    with pytest.raises(af.InputError, match="'left_p_low' and 'left_p_middle' suggest"):
        af.read(
            CASES / "three-outcomes.csv",
            columns=two | {"ref_p": "right_p_high", "choice": "left_chosen"},
        )
    columns = {"choice": "left_chosen"}
    for k, name in enumerate(["low", "middle", "high"], start=1):
        for side, where in (("", "left"), ("ref_", "right")):
            columns |= {f"{side}outcome_{k}": name, f"{side}chance_{k}": f"{where}_p_{name}"}
    fit = af.fit(
        af.read(CASES / "three-outcomes.csv", columns=columns),
        seed=1,
        draws=50,
        tune=100,
        quiet=True,
    )
    values = af.regressors(fit)
    assert len(values) == 18 and "rho" in fit.plan.estimates
    assert (
        (values["value_lottery"] > values["value_reference"])
        == (values["choice_probability"] > 0.5)
    ).mean() > 0.8
    assert any("More than two outcomes" in ax.get_title() for ax in af.plot_choices(fit).axes)
    af.report(fit, tmp_path)


@pytest.mark.parametrize("is_told", [True, False])
@pytest.mark.parametrize("is_swapped", [False, True])
def test_holt_and_laurys_list_is_one_decision(is_told, is_swapped, tmp_path, capsys):
    table = pd.read_csv(CASES / "chance-varies-in-list.csv")
    if is_swapped:
        names = {"prize": "ref_prize", "other": "ref_other"}
        table = table.rename(columns=names | {x: k for k, x in names.items()}).assign(
            choice=1 - table["choice"]
        )
    table.to_csv(path := tmp_path / "lists.csv", index=False)
    (tmp_path / "layout.toml").write_text("[lists]" if is_told else "")
    assert main(["tidy", str(path), "--layout", str(tmp_path / "layout.toml")]) == 0
    tidy = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert tidy[["switch_low", "switch_high"]].to_numpy().tolist() == [
        [0.4, 0.5],
        [0.5, 0.6],
        [0.7, 0.8],
    ]
    assert af.read(tidy).table.equals(af.read(path, tmp_path / "layout.toml").table)


@pytest.mark.parametrize("curvature", [1.0, 0.6])
def test_the_switch_is_where_the_two_values_meet(curvature):
    table = pd.DataFrame(
        {
            "prize": 9,
            "other": 1,
            "ref_prize": 5,
            "ref_other": 4,
            "same_chance": [1, 0, 0],
            "ref_p": [None, 0.3, 1],
        }
    )
    model = af.Model(
        "maxmin",
        options={"utility": "power", "weighting": "prelec"},
        fixed={"rho": 0.7, "prelec": curvature},
    )

    def lead(p, ref_p):
        ref_p = ref_p or p
        return value([(9, p), (1, 1 - p)], None, curvature) - value(
            [(5, ref_p), (4, 1 - ref_p)], None, curvature
        )

    expected = [brentq(lead, 0.01, 0.99, args=(ref_p,)) for ref_p in (None, 0.3, 1)]
    assert predictions(model, table.assign(subject="s", switch_p=0.5)) == pytest.approx(expected)


@pytest.mark.slow
def test_risk_aversion_is_recovered_from_such_lists(tmp_path):
    lists = [(38.5, 1, 20, 16), (9, 1, 5, 4), (30, 0, 15, 10), (60, 5, 30, 25)]
    design = pd.DataFrame(lists, columns=["prize", "other", "ref_prize", "ref_other"])
    design = design.assign(same_chance=1, list_values=" ".join(str(k / 10) for k in range(1, 11)))
    model = af.Model("maxmin", options={"utility": "power"})
    study = af.simulate(model, design, 40, truth={"rho": "LogNormal(-0.5, 0.5)"}, seed=1)
    fit = af.fit(study.trials.table, model, seed=1, quiet=True)
    own = fit.subjects().query("parameter == 'rho'").merge(study.truth)
    assert fit.checks.converged and own["median"].corr(own["value"]) > 0.9
    af.report(fit, tmp_path)
