"""Simulated studies that invite a plausible wrong number, each fitted with default settings."""

from pathlib import Path

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.reporting.curve_layouts import layouts_of
from ambiguity_fit.reporting.finding import finding_of, verdict_of

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "cases"


def fitted(case, model="maxmin", formula=(), **options):
    fit = af.fit(CASES / f"{case}.csv.gz", model, formula=formula, seed=1, quiet=True, **options)
    assert fit.checks.converged
    return fit


def holds(row, value):
    return row["lower"] < value < row["upper"]


def test_a_difference_in_risk_is_no_effect_on_aversion():
    effects = fitted("rho-group", formula="aversion ~ group").effects().set_index("parameter")
    assert effects.loc["aversion", "median"] == pytest.approx(0.05, abs=0.05)
    assert holds(effects.loc["aversion"], 0) and effects.loc["rho", "upper"] < 0


def test_beliefs_that_differ_between_people_are_no_effect():
    assert holds(fitted("belief-group", "neutral", "belief_mean ~ group").effects().iloc[0], 0)


def test_a_site_that_no_formula_uses_is_named_and_the_advice_works():
    fit = fitted("site-ignored", formula="aversion ~ group")
    [found] = [each for each in fit.findings() if each.subject == "site"]
    assert verdict_of(fit).tone == "warn" and not fit.checks.describes_data
    assert found.figures["formula"] == "aversion ~ group + (1 | site)"
    mended = fitted("site-ignored", formula=found.figures["formula"])
    effect = mended.effects().iloc[0]
    assert effect[["median", "lower", "upper"]].tolist() == pytest.approx(
        [0.22, -0.38, 0.76], abs=0.1
    )
    assert mended.checks.describes_data


def test_means_that_differ_by_a_carried_column_are_a_miss():
    table = pd.read_csv(CASES / "events-unused-in-fit.csv.gz").rename(columns={"event": "wording"})
    fit = af.fit(table, "reu", seed=1, quiet=True)
    assert not fit.checks.describes_data and "At wording = green" in str(fit.checks)


def test_events_under_full_masks_get_their_beliefs():
    beliefs = fitted("events-unused-in-fit", "reu").group().query("parameter == 'belief_mean'")
    truth = beliefs["level"].map({"green": 0.2, "white": 0.5, "black": 0.3})
    assert len(truth) == 3 and truth.between(beliefs["lower"], beliefs["upper"]).all()


def test_the_rows_of_a_list_are_one_answer_with_no_layout(tmp_path):
    (tmp_path / "lists.toml").write_text("[lists]\n")
    told = af.read(CASES / "list-rows.csv.gz", tmp_path / "lists.toml")
    fit = fitted("list-rows")
    assert len(fit.trials.table) == 300 and fit.trials.table.equals(told.table)


def test_slips_do_not_decide_a_comparison():
    fits = {name: fitted("slip-mismatch", name) for name in ("maxmin", "neutral")}
    result = af.compare(fits, leave_out="subject")
    assert result.winner == "maxmin" and "errors" not in str(result)
    assert result.table["elpd_diff"].min() == pytest.approx(-22, abs=3)


def test_only_the_difference_between_two_sources_with_one_mask_is_determined():
    fit = fitted("same-mask", formula="aversion ~ source * context")
    for table in (fit.group(), fit.subjects()):
        rows = table[table["parameter"].isin(["aversion", "premium"])]
        assert not rows.loc[~rows["level"].str.endswith("alone"), "determined"].any()
    assert fit.group().query("parameter == 'aversion' and determined").shape[0] == 2
    effects = fit.effects().query("parameter == 'aversion'").set_index("term")
    difference = effects.loc["(conflict, direct) - (ambiguity, direct)"]
    assert difference["determined"] and difference["lower"] > 0.3
    assert not effects.loc["context[direct - alone]", "determined"]
    assert not any(text.startswith("For conflict, direct") for text in finding_of(fit))
    context = fit.trials.numbered["context"]
    assert all(context[each.trials.index].nunique() == 1 for _, each in layouts_of(fit))


@pytest.mark.parametrize("drop_missing", [False, True])
def test_known_odds_need_no_source(drop_missing):
    fit = fitted("blank-source", formula="aversion ~ source", drop_missing=drop_missing)
    assert len(fit.trials.table) == 2520
    assert fit.group().iloc[0]["median"] == pytest.approx(0.3, abs=0.03)
    known = af.predict(fit, fit.trials).query("p_low == p_high")
    assert known["predicted"].mean() == pytest.approx(known["choice"].mean(), abs=0.03)


def test_types_gives_no_shares_if_no_model_fits(tmp_path):
    found = af.types(CASES / "types-no-model.csv.gz", ["maxmin", "levy-exp"], seed=1, quiet=True)
    assert found.describes_data is False and not found.table["determined"].any()
    page = af.report(found, tmp_path).read_text("utf-8")
    for text in (str(found), page):
        assert "No mixture of these Models" in text and "levy-exp describes" not in text
    found.save(tmp_path)
    assert af.Types.load(tmp_path).describes_data is False


def test_a_continuum_of_attitudes_is_no_evidence_of_neutral_people():
    found = af.types(CASES / "continuum.csv.gz", ["maxmin", "neutral"], seed=1, quiet=True)
    said = " ".join(found.messages)
    assert "do not show that anybody is of type neutral" in said and "neutral describes" not in said
