import io

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main


def answers(events, chances=(0.3, 0.4, 0.2, 0.5, 0.45, 0.55), **more):
    columns = {"subject": "007", "p_low": 0, "p_high": 1, "event": events, "matching_p": chances}
    return pd.DataFrame(columns | more)


NUMBERED = ["E1", "E2", "E3", "E12", "E13", "E23"]


@pytest.mark.parametrize(
    "events",
    [NUMBERED, [1, 2, 3, 12, 31, 23], ["Up", "flat", "down", "up + flat", "down+up", "flat+down"]],
)
def test_worked_by_hand(events):
    row = af.ambiguity_indices(answers(events)).iloc[0]
    assert row[["ms", "mc", "aversion", "insensitivity"]].tolist() == pytest.approx(
        [0.3, 0.5, 0.2, 0.4]
    )


def test_they_are_the_neo_additive_parameters():
    model = af.Model("neo-additive", options={"rounded": False}, fixed={"noise": 1e-9})
    study = af.simulate(model, "three-events", 5, seed=1)
    truth = study.truth.query("subject != ''").pivot(index="subject", columns="parameter")["value"]
    names = ["aversion", "insensitivity"]
    np.testing.assert_allclose(af.ambiguity_indices(study.trials)[names], truth[names], atol=1e-7)


def test_a_repeat_counts_once_and_a_missed_event_leaves_a_blank(tmp_path, capsys):
    whole = answers([*NUMBERED, "E1"], [0.2, 0.4, 0.2, 0.5, 0.45, 0.55, 0.4], source="home")
    holed = answers(NUMBERED, [0.3, None, 0.2, 0.5, 0.45, 0.55], source="away")
    pd.concat([whole, holed]).to_csv(tmp_path / "data.csv", index=False)
    assert main(["indices", str(tmp_path / "data.csv"), "--by", "source"]) == 0
    printed = capsys.readouterr()
    table = pd.read_csv(io.StringIO(printed.out), index_col="source")
    assert table.loc["home", "aversion"] == pytest.approx(0.2)
    assert np.isnan(table.loc["away", "aversion"]) and table.loc["away", "missing"] == "e2"
    assert "1 of 2 rows are blank" in printed.err


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (answers(list("abcdef")), "Name three events"),
        (answers(NUMBERED, prize=-1), "worse outcome"),
    ],
)
def test_refuses_other_designs(table, message):
    with pytest.raises(af.InputError, match=message):
        af.ambiguity_indices(table)
