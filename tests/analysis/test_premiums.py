"""Premiums with no model, worked by hand."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main

ENDS = ["premium", "lower", "upper"]
PRIZES = [6, 8, 12, 25]


def choices(subject, counts, **more):
    """Somebody takes the best so many lotteries at 25%, 50%, 75% and under a full mask."""
    odds = [(0.25, 0.25), (0.5, 0.5), (0.75, 0.75), (0, 1)]
    rows = [
        (*mask, prize, int(rank < count))
        for mask, count in zip(odds, counts, strict=True)
        for rank, prize in enumerate(PRIZES[::-1])
    ]
    table = pd.DataFrame(rows, columns=["p_low", "p_high", "prize", "choice"])
    return table.assign(subject=subject, ref_prize=5, **more)


@pytest.mark.parametrize(
    ("counts", "expected", "attitude"),
    [
        ([1, 3, 4, 2], [12.5, 12.5, 12.5], "averse"),
        ([1, 2, 4, 2], [0, 0, 0], "neutral"),
        ([1, 2, 4, 3], [-12.5, -12.5, -12.5], "seeking"),
        ([0, 2, 4, 0], [37.5, 25, 50], "averse"),
        ([0, 0, 3, 0], [25, 0, 50], "unknown"),
        ([2, 3, 4, 1], [37.5, 25, 50], "averse"),
        ([0, 0, 0, 0], [np.nan, -50, 50], "unknown"),
        ([4, 4, 4, 4], [np.nan, -50, 50], "unknown"),
    ],
)
def test_choices_against_a_sure_amount(counts, expected, attitude):
    row = af.ambiguity_indices(choices("a", counts)).iloc[0]
    np.testing.assert_allclose(row[ENDS].astype(float), expected)
    assert row["attitude"] == attitude


@pytest.mark.parametrize("is_swapped", [False, True])
def test_choices_against_known_chances_on_either_side(is_swapped):
    known, took_mask = [0.2, 0.4, 0.6, 0.8], np.array([1, 0, 0, 0, 1, 1, 1, 1])
    table = pd.DataFrame({"subject": [*"aaaabbbb"], "prize": 9, "ref_prize": 9, "in_list": 0})
    if is_swapped:
        table = table.assign(p=known * 2, ref_p_low=0, ref_p_high=1, choice=1 - took_mask)
    else:
        table = table.assign(p_low=0, p_high=1, ref_p=known * 2, choice=took_mask)
    found = af.ambiguity_indices(table)[ENDS].to_numpy()
    np.testing.assert_allclose(found, [[20, 20, 20], [-40, -50, -30]])


def test_a_pair_of_price_lists():
    table = pd.DataFrame({"subject": [*"aabbcc"], "p_low": [0.5, 0] * 3, "p_high": [0.5, 1] * 3})
    edges = {"ce_low": [3, 3, 3, 2, 3, None], "ce_high": [5, 5, 5, 3, 5, 2]}
    found = af.ambiguity_indices(table.assign(prize=10, **edges))
    assert found["attitude"].tolist() == ["neutral", "averse", "averse"]
    expected = [[0, 0, 0], [18.75] * 3, [37.5, 25, 50]]
    np.testing.assert_allclose(found[ENDS], expected)


@pytest.mark.parametrize("design", ["narrow-masks", "long-odds"])
def test_it_is_the_true_premium_of_people_with_no_noise(design):
    fixed = {"noise": 1e-9, "rho": 1.0}
    model = af.Model("maxmin", options={"rounded": False, "utility": "power"}, fixed=fixed)
    study = af.simulate(model, design, 5, seed=1)
    table = study.trials.table
    widths = (table["p_high"] - table["p_low"]).round(9).drop_duplicates()
    truth = study.truth.query("subject != '' and parameter == 'aversion'")["value"]
    expected = 50 * widths[widths > 0].mean() * truth
    np.testing.assert_allclose(af.ambiguity_indices(study.trials)["premium"], expected, atol=1e-4)


def test_sources_share_the_known_odds_and_people_are_counted(tmp_path, capsys):
    vague, conflict = (
        choices("a", [1, 3, 4, k], source=x) for k, x in ((3, "vague"), (2, "split"))
    )
    table = pd.concat([vague, conflict.query("p_low == 0")])
    table.assign(source=table["source"].where(table["p_low"] == 0)).to_csv(tmp_path / "a.csv")
    assert main(["indices", str(tmp_path / "a.csv"), "--by", "source"]) == 0
    printed = capsys.readouterr()
    assert [line.split(",")[1:3] for line in printed.out.splitlines()[1:]] == [
        ["vague", "0.0"],
        ["split", "12.5"],
    ]
    assert "split: Of 1, 1 are averse, 0 neutral and 0 seeking." in printed.err


def test_masks_alone_are_refused():
    with pytest.raises(af.InputError, match="needs a model"):
        af.ambiguity_indices(choices("a", [1, 2, 3, 2]).query("p_low == 0"))


def test_the_report_sets_them_beside_the_models(clinic_fit, tmp_path):
    assert "The two premiums have a rank correlation of 0." in af.report(
        clinic_fit, tmp_path
    ).read_text("utf-8")
