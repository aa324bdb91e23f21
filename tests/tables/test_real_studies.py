"""Each public study, read with a layout alone, has its known counts and choice rates."""

import pytest

from ambiguity_fit.lottery.ladders import has_inner
from tests.real_studies import STUDIES, read_study

pytestmark = pytest.mark.slow


def rates(table, by, digits=2):
    return table.groupby(by)["choice"].mean().round(digits).tolist()


def widths(table):
    return sorted((table["p_high"] - table["p_low"]).round(9).unique())


def references(table):
    return table[["ref_prize", "ref_p", "ref_other"]].drop_duplicates().to_numpy().tolist()


def size(table):
    return table["subject"].nunique(), len(table), table["choice"].isna().sum()


@pytest.mark.parametrize(
    "name", [name for name in STUDIES if name not in ("holwerda-bisections", "cpc18")]
)
def test_sound_studies_get_no_warning(real_data, name):
    assert read_study(real_data, name).warnings == ()


def test_cpc18(real_data):
    table = read_study(real_data, "cpc18").table
    assert size(table) == (343, 255_500, 0) and round(table["choice"].mean(), 3) == 0.502
    assert table.loc[has_inner(table), "problem"].nunique() == 87
    assert (table["p_low"] < table["p_high"]).sum() == table["chance_1"].isna().sum() == 33_900


def test_korem(real_data):
    table = read_study(real_data, "korem-qualmod").table
    assert size(table) == (66, 5518, 0)
    assert rates(table, "prize", 3) == [0.055, 0.236, 0.521, 0.753]
    assert widths(table) == [0, 0.24, 0.5, 0.74]
    assert references(table) == [[5, 1, 0]]


def test_hbayesdm(real_data):
    table = read_study(real_data, "hbayesdm-cra").table
    assert size(table) == (6, 540, 0)
    assert references(table) == [[50, 0.5, 0]]
    assert widths(table) == [0, 0.25, 0.5, 0.75]
    assert (table["prize"].min(), table["prize"].max()) == (46, 654)
    fixed = table[table["choice"] == 0]
    assert (len(fixed), (fixed["outcome"] == 0).sum()) == (246, 126)


def test_vives(real_data):
    table = read_study(real_data, "vives-tutorial").table
    assert size(table) == (3, 180, 0)
    assert references(table) == [[1, 1, 0]]
    assert {subject: rates(own, "prize") for subject, own in table.groupby("subject")} == {
        "2": [0] * 5,
        "4": [0.5] * 5,
        "9": [0, 0.42, 0.83, 1, 1],
    }


def test_levy_online(real_data):
    table = read_study(real_data, "levy-medical-online").table
    assert size(table) == (394, 394 * 49, 0)
    assert sorted(table["prize"].unique()) == [500, 800, 1200, 2500]
    assert rates(table, "prize") == [0.03, 0.12, 0.27, 0.37]
    assert widths(table) == [0, 0.24, 0.5, 0.74, 1]
    assert (table.groupby("subject")["choice"].sum() == 0).sum() == 50
    assert set(table["colour"]) == {"R", "B", "G"}


def test_levy_matlab(real_data):
    table = read_study(real_data, "levy-ptb-raw-mat").table
    assert size(table) == (1, 84, 0)
    assert rates(table, "prize") == [0, 0.17, 0.42, 0.71]


def test_linked_lottery(real_data):
    table = read_study(real_data, "dvs-linked-lottery").table
    risk, masked = (table[table["task"] == task] for task in ("risk", "ambiguity"))
    assert size(risk) == (46, 46 * 60, 77)
    assert size(masked) == (42, 41 * 64 + 56, 41)
    assert table["subject"].nunique() == 46
    assert set(table["urn"]) == {"wide", "narrow", "skew", "True_unkown"}
    by_chance = rates(risk, "p_low")
    assert (by_chance[0], by_chance[-1]) == (0.02, 0.97)
    half_covered = masked[masked["p_low"] == 0.25]
    known_chosen = rates(half_covered.assign(choice=1 - half_covered["choice"]), "ref_p")
    assert (known_chosen[0], known_chosen[-1]) == (0.07, 0.96)


def test_bland_rosokha(real_data):
    # Its lists are found with no word from the layout. 51 of the 504 switch more than once.
    found = read_study(real_data, "bland-rosokha-urns").table
    assert (found["choice"].count(), found["list_values"].count()) == (51 * 9, 453)
    table = read_study(real_data, "bland-rosokha-urns", as_choices=True).table
    assert size(table) == (84, 84 * 6 * 9, 0)
    assert (table[["prize", "other"]] == [33, 5]).all(axis=None)
    rate = table.groupby(["p_low", "p_high"])["choice"].mean().round(3)
    assert (rate[0.5, 0.5], rate[0, 1]) == (0.455, 0.407)
