"""Adaptive sessions, against sums over a grid that share no code with them."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, expit
from scipy.stats import chisquare, norm

import ambiguity_fit as af
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
from ambiguity_fit.lottery.experiment.engine import Engine

pytestmark = pytest.mark.usefixtures("chosen_seeds")

LATENTS = {"aversion": (0.5, 0.7), "rho": (-0.8, 0.5), "sensitivity": (-1.5, 0.6)}
KNOWN = af.Model(
    "maxmin",
    priors={name: {"mu": mu, "sd": sd} for name, (mu, sd) in LATENTS.items()},
    fixed={"lapse": 0.02},
    options={"utility": "power"},
)


def chance(row, aversion, rho=0.9, sensitivity=20):
    m = (row["p_low"] + row["p_high"]) / 2 - aversion * (row["p_high"] - row["p_low"]) / 2
    return 0.01 + 0.98 * expit(sensitivity * (m - (5 / row["prize"]) ** rho))


def run(session, trials=1000, aversion=0.6, seed=0):
    rng, rows = np.random.default_rng(seed), []
    while len(rows) < trials and (row := session.next()):
        rows.append(row | {"choice": int(rng.random() < chance(row, aversion))})
        session.record(rows[-1]["choice"])
    return rows


class Grid:
    def __init__(self, points):
        scores = np.meshgrid(*(np.linspace(-4.5, 4.5, n) for n in points), indexing="ij")
        a, r, s = (mu + sd * z for (mu, sd), z in zip(LATENTS.values(), scores, strict=True))
        self.people = {"aversion": np.tanh(a), "rho": 3 * expit(r), "sensitivity": 100 * expit(s)}
        self.weights = norm.pdf(scores).prod(axis=0)
        self.weights /= self.weights.sum()

    def update(self, row):
        p = chance(row, **self.people)
        self.weights *= p if row["choice"] else 1 - p
        self.weights /= self.weights.sum()

    def information(self, row):
        p = chance(row, **self.people)
        mean = (self.weights * p).sum()
        return entr(mean) + entr(1 - mean) - (self.weights * (entr(p) + entr(1 - p))).sum()


@pytest.fixture(scope="module")
def table(grid):
    return af.adaptive(KNOWN, grid, seed=1).table


def test_each_trial_is_the_most_informative_that_is_allowed(table):
    exact, shown = Grid([31, 31, 13]), []
    for row in run(Engine(table), 8):
        trial = {name: row[name] for name in table.candidates[0]}
        allowed = [each for each in table.candidates if each not in shown[-3:]]
        assert exact.information(row) > max(map(exact.information, allowed)) - 0.004
        exact.update(row)
        shown.append(trial)


def test_estimates_are_those_of_the_exact_posterior(grid):
    session, exact = af.adaptive(KNOWN, grid), Grid([121, 121, 25])
    for row in run(session, 40):
        exact.update(row)
    found = session.estimates().set_index("parameter")
    for name, values in exact.people.items():
        mean = (exact.weights * values).sum()
        sd = np.sqrt((exact.weights * (values - mean) ** 2).sum())
        assert found.loc[name, "mean"] == pytest.approx(mean, abs=0.05 * sd)
        assert found.loc[name, "sd"] == pytest.approx(sd, rel=0.05)
    below = exact.weights[exact.people["aversion"] < found.loc["aversion", "lower"]].sum()
    assert below == pytest.approx(0.025, abs=0.012)
    assert found["determined"][["aversion", "premium", "rho"]].all()


def test_a_very_wide_prior_keeps_enough_particles(grid):
    session = af.adaptive("cra-linear", grid)
    run(session, 40)
    row = session.estimates().iloc[0]
    assert row["ess_bulk"] > 400 and row["lower"] < 0.6 < row["upper"]


@pytest.mark.parametrize("answer", [0, 1, None])
def test_no_trial_is_offered_over_and_over(table, answer):
    session, shown = Engine(table), []
    for _ in range(200):
        assert session.next() == session.next()
        shown.append(session.offered)
        session.record(answer)
    assert max(Counter(shown[:100]).values()) <= 3
    assert all(candidate not in shown[max(k - 3, 0) : k] for k, candidate in enumerate(shown[:150]))


def test_equal_candidates_in_two_colours_take_turns(grid):
    both = pd.concat([grid.assign(bet_on=colour) for colour in ("blue", "red")])
    colours = Counter(row["bet_on"] for row in run(af.adaptive(KNOWN, both), 30))
    assert min(colours["blue"], colours["red"]) >= 12


def test_a_trial_has_the_columns_of_its_candidate():
    given = {"p": 0.5, "ambiguity": 0.24, "prize": 12, "ref_prize": 5, "picture": "a.png"}
    row = af.adaptive(KNOWN, pd.DataFrame([given])).next()
    assert row.items() >= (given | {"p_low": 0.38, "p_high": 0.62}).items()


def test_it_stops_as_soon_as_it_is_precise_enough(grid):
    session = af.adaptive(KNOWN, grid, precision=0.25, trials=100)
    sds = []
    while run(session, 1, seed=len(sds)):
        sds.append(session.estimates()["sd"][0])
    assert sds[-1] <= 0.25 < min(sds[:-1]) and session.next() is None


def test_the_paid_trial_is_drawn_evenly_and_no_answer_changes_it(table):
    def paid(seed, answer, **settings):
        session = Engine(table, trials=4, pay=True, seed=seed, **settings)
        while session.next():
            session.record(answer)
        return session.paid["trial"], session.paid["p_low"], session.paid["prize"]

    drawn = [paid(seed, 0) for seed in range(150)]
    assert drawn[:20] == [paid(seed, 1) for seed in range(20)]
    only = [str(Engine(table, trials=1, pay=True, seed=seed).next()) for seed in range(3000)]
    for values, count in (([position for position, *_ in drawn], 4), (only, 60)):
        counts = list(Counter(values).values())
        assert len(counts) == count and chisquare(counts).pvalue > 0.001
    assert paid(3, 0, precision=10) == (1, *drawn[3][1:])  # an early stop does not skip it


def test_it_resumes_from_its_log(grid, tmp_path):
    candidates = grid.assign(bet_on="=red", note="a, b")
    log, settings = tmp_path / "log.csv", {"trials": 12, "pay": True}
    whole = af.adaptive(KNOWN, candidates, seed=5, subject="007", **settings)
    first = af.adaptive(KNOWN, candidates, seed=5, subject="007", log=log, **settings)
    for number in range(12):
        if number == 3:
            first = af.adaptive(KNOWN, candidates, log=log, **settings)
        assert first.next() == whole.next()
        for session in (first, whole):
            session.record([1, 0, None, 0][number % 4], rt=0.5)
    assert first.next() is None and "'=red" in log.read_text()
    pd.testing.assert_frame_equal(first.log(), whole.log())
    pd.testing.assert_frame_equal(af.read(log).table, af.read(whole.log()).table)
    again = af.adaptive(KNOWN, candidates, log=whole.log())
    pd.testing.assert_frame_equal(again.estimates(), whole.estimates())
    assert again.estimates()[["subject", "missed"]].iloc[0].tolist() == ["007", 3]

    before = log.read_bytes()
    with pytest.raises(af.InputError, match="of subject 007"):
        af.adaptive(KNOWN, candidates, log=log, subject="008")
    with pytest.raises(af.InputError, match="Row 1 of the log is not an answer"):
        af.adaptive(KNOWN, grid.assign(ref_prize=4), log=log)
    assert log.read_bytes() == before


def test_a_fit_gives_its_population_and_its_predictors(clinic_fit, grid):
    def aversion(**person):
        table = af.adaptive(clinic_fit, grid, person=person).estimates()
        assert list(table) == list(clinic_fit.subjects())
        return table.query("parameter == 'aversion' and level == ''")["median"].item()

    medians = clinic_fit.group().query("parameter == 'aversion'").set_index("level")["median"]
    control, patient = (medians.filter(like=name).mean() for name in ("control", "patient"))
    assert aversion(group="patient", visit=1) == pytest.approx(patient, abs=0.05)
    assert control + 0.1 < aversion() < patient - 0.1
    with pytest.raises(af.InputError, match="the fit knows only control, patient"):
        aversion(group="sibling")


def test_a_fit_of_gains_cannot_pick_among_losses_against_gains():
    fit = Path(__file__).parents[1] / "stored" / "format-2-people.nc"
    mixed = LOTTERY_DESIGNS["mixed-signs"]().trials.assign(source="vague", ref_source=None)
    assert af.adaptive(fit, mixed.query("other == 0")).next()
    with pytest.raises(af.InputError, match="has no loss_aversion"):
        af.adaptive(fit, mixed)


def test_an_agent_of_your_own(grid):
    class Pessimist(af.LotteryAgent):
        name, summary = "session-pessimist", "m = low + hope * width"
        attitude = af.Parameter(
            "hope", "weight of the best case", af.Population("expit(x)", "Normal(0, 1)")
        )

        def match(self, params, data):
            return data["low"] + params["hope"][data["unit"]] * data["width"]

    session = af.adaptive(Pessimist(), grid)
    run(session, 40)
    row = session.estimates().iloc[0]
    assert row["parameter"] == "hope" and row["lower"] < 0.2 < row["upper"] < 0.5


def test_one_file_runs_the_same_session_with_numpy_alone(table, grid, tmp_path):
    af.write_experiment(grid, tmp_path, adaptive=10, population=KNOWN)
    source = ast.parse((tmp_path / "adaptive_session.py").read_text(), feature_version=(3, 8))
    names = {node.module for node in ast.walk(source) if isinstance(node, ast.ImportFrom)}
    names |= {node.names[0].name for node in ast.walk(source) if isinstance(node, ast.Import)}
    assert names - sys.stdlib_module_names == {"numpy"}
    script = """from adaptive_session import start
session = start(subject="p1", log="p1.csv", seed=2)
while trial := session.next():
    session.record(trial["prize"] * trial["p_low"] > 5)
print(session.estimates()[0]["parameter"], session.paid["paid"])"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    session = Engine(table, trials=10, pay=True, seed=2, subject="p1")
    while trial := session.next():
        session.record(trial["prize"] * trial["p_low"] > 5)
    assert printed.split() == ["aversion", "1"]
    expected = af.read(pd.DataFrame(session.rows)).table
    pd.testing.assert_frame_equal(af.read(tmp_path / "p1.csv").table, expected)


@pytest.mark.parametrize(
    ("population", "candidates", "settings", "message"),
    [
        ("maxmin", "both-colours", {}, "also ask for matching_p"),
        ("maxmin", "levi", {}, "Did you mean 'levy'"),
        ("robust-bandit", "levy", {}, "explains bandit trials"),
        ("maxmin", "levy", {"pay": True}, "give the number of trials"),
        ("maxmin", "levy", {"precision": {"phi": 1}}, "any of: aversion"),
        ("maxmin", "levy", {"person": {"age": 30}}, "Unknown predictor 'age'"),
    ],
)
def test_bad_arguments_are_refused(population, candidates, settings, message):
    with pytest.raises(af.InputError, match=message):
        af.adaptive(population, candidates, **settings)


def test_bad_answers_are_refused(standard_fit):
    session = af.adaptive(KNOWN, "levy")
    with pytest.raises(af.InputError, match="Call next"):
        session.record(1)
    session.next()
    with pytest.raises(af.InputError, match="The choice is 'left'"):
        session.record("left")
    with pytest.raises(af.InputError, match="already has a column 'prize'"):
        session.record(1, prize=3)
    assert session.log().empty
    with pytest.raises(af.InputError, match="does not know how consistently"):
        af.adaptive(standard_fit, "levy")
