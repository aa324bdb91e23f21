"""Price lists are found with no layout, and a file that leaves them in doubt is refused."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af


def lists(twice=0.0, offers=range(2, 20, 2), copies=1):
    """Twenty people with a known and a masked list. A share of the lists switch a second time."""
    rng, rows = np.random.default_rng(1), []
    for number in range(40 * copies):
        price, slips = rng.uniform(5, 13), number % 40 < twice * 40
        rows += [
            (
                f"s{number % 40 // 2}",
                0.5,
                number % 2,
                20,
                offer,
                int(offer < price or (slips and offer == 18)),
            )
            for offer in offers
        ]
    return pd.DataFrame(rows, columns=["subject", "p", "ambiguity", "prize", "ref_prize", "choice"])


@pytest.mark.parametrize(
    "table",
    [lists(), lists(offers=range(18, 0, -2)), lists().sort_values("ref_prize", kind="stable")],
    ids=["rising", "falling", "sorted by offer"],
)
def test_lists_in_order_become_intervals(table):
    trials = af.read(table)
    edges = table.pivot_table("ref_prize", ["subject", "ambiguity"], "choice", ["max", "min"])
    found = trials.table.sort_values(["subject", "p_high"])
    assert found["ce_low"].tolist() == edges["max", 1].tolist()
    assert found["ce_high"].tolist() == edges["min", 0].tolist()
    assert "read as price lists" in " ".join(trials.describe())


def test_a_list_that_is_given_twice_is_two_answers():
    assert af.read(lists(copies=2)).table["ce_low"].count() == 80


def test_a_few_second_switches_stay_choices_when_the_tidy_table_is_read_again():
    table = af.read(lists(twice=0.1)).table
    assert (table["ce_low"].count(), table["choice"].count()) == (36, 36)
    assert af.read(table).table.equals(table)


@pytest.mark.parametrize(
    ("table", "intervals"),
    [
        (lists(twice=0.3), 28),
        (lists().sample(frac=1, random_state=1), 40),
        (lists().assign(rt=np.linspace(0.5, 2, 360)), 40),
    ],
    ids=["many second switches", "shuffled", "timed"],
)
def test_doubt_is_refused_and_both_ways_out_work(table, intervals):
    with pytest.raises(af.InputError, match=r"--set in_list=1.*--set in_list=0"):
        af.read(table)
    as_lists, as_choices = (af.read(table, constants={"in_list": k}).table for k in (1, 0))
    assert as_lists["ce_low"].count() == intervals and as_choices["choice"].count() == 360
    for tidy in (as_lists, as_choices):
        assert af.read(tidy).table.equals(tidy)


@pytest.mark.parametrize(
    "table",
    [
        lists(twice=0.6),
        lists(offers=[4, 8, 12, 16]),
        lists(twice=0.2).sample(frac=1, random_state=1),
    ],
    ids=["inconsistent", "few offers", "shuffled"],
)
def test_other_choices_stay_choices(table):
    assert af.read(table).table["choice"].count() == len(table)


def test_simulated_choices_are_read_back_as_choices():
    design = lists().head(18).drop(columns=["subject", "choice"])
    table = af.simulate(
        "maxmin", design, truth={"sensitivity": 90, "lapse": 0}, seed=1
    ).trials.table
    assert af.read(table).table["choice"].count() == len(table)
