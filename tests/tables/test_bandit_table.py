import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from tests.conftest import ROOT

EXAMPLE = ROOT / "data" / "bandit" / "trials.csv"


def steps(**changes):
    """One round of three steps, on lines 2 to 4 of a file."""
    history = {"subject": "a", "round": 1, "step": [1, 2, 3], "arm": [1, 0, 1]}
    settings = {"r": 0.2, "theta_lo": 0, "theta_hi": 1, "sigma": 0.4, "p0": 0.5, "delta": 0.9}
    columns = history | {"payoff": [0.1, 0.02, -0.1], "dt": 0.1} | settings | changes
    return pd.DataFrame({name: own for name, own in columns.items() if own is not None})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": [1, 3, 2]}, "line 4: column 'step' is 2. The steps of this round are out of"),
        ({"step": [1, 2, 2]}, "line 4: column 'step' is 2. This subject's round already has"),
        ({"step": [1, 2, 4]}, "line 4: column 'step' is 4. The step before it is missing"),
        ({"step": [2, 3, 4]}, "line 2: column 'step' is 2. This is its round's first row"),
        ({"step": [1, 1.5, 2]}, "line 3: column 'step' is 1.5"),
        ({"quit_final": 1}, "line 4: column 'step' is 3. That is after the round's end"),
        ({"n_steps": 2}, "line 4: column 'step' is 3. That is after the round's end"),
        ({"round": [1, np.nan, 1]}, "line 3: column 'round' is blank"),
        ({"arm": [1, 2, 1]}, "line 3: column 'arm' is 2"),
        ({"arm": [0, 1, 0]}, "must pay the same throughout a round"),
        ({"arm": [np.nan, 0, 1]}, "line 2: column 'payoff' is 0.1. The arm is blank"),
        ({"payoff": [np.nan, 0.02, 0.1]}, "line 2: column 'payoff' is blank"),
        ({"payoff": [-999, 0.02, 0.1]}, "line 2: column 'payoff' is -999"),
        ({"sigma": [0.4, 0.4, 0.5]}, "line 4: column 'sigma' is 0.5. The round began with"),
        ({"sigma": -1}, "column 'sigma' is -1. It must be above 0"),
        ({"delta": 0}, "column 'delta' is 0"),
        ({"p0": 50}, "column 'p0' is 50. It must be above 0 and below 1. If it is in percent"),
        ({"theta_lo": 1}, "column 'theta_hi' is 1. It must be above theta_lo"),
        ({"dt": None}, "no column 'dt'"),
        ({"gamma": 0.5}, "no column 'signal'"),
        ({"signal": 0.1}, "no column 'gamma'"),
        ({"gamma": 0.5, "signal": [0.1, np.nan, 0]}, "line 3: column 'signal' is blank"),
        ({"advice": 0.1}, "add --column signal=advice"),
    ],
)
def test_a_broken_table_gets_a_clear_error(changes, message, tmp_path, capsys):
    steps(**changes).to_csv(tmp_path / "study.csv", index=False)
    assert main(["tidy", str(tmp_path / "study.csv")]) == 2
    printed = capsys.readouterr()
    assert message in " ".join(printed.err.split())
    assert printed.out == ""


def test_a_return_to_the_risky_arm_is_allowed_and_counted():
    trials = af.read(steps(arm=["Risky", "safe", "RISKY"], step=[0, 1, 2]))
    assert (trials.task, list(trials.table["arm"])) == ("bandit", [1, 0, 1])
    assert "1 return to it" in " ".join(trials.describe())


def test_a_missed_step_is_kept():
    assert af.read(steps(arm=[1, np.nan, 1], payoff=[0.1, 0, 0.1])).missed().to_dict() == {"a": 1}


def test_shuffled_rows_are_refused():
    with pytest.raises(af.InputError, match="out of order"):
        af.read(pd.read_csv(EXAMPLE).sample(frac=1, random_state=1))


def test_mismatched_units_are_caught():
    table = pd.read_csv(EXAMPLE)
    assert af.read(table).warnings == ()
    with pytest.raises(af.InputError, match="share one unit of money and one of time"):
        af.read(table.assign(sigma=table["sigma"] * np.sqrt(table["dt"])))
    with pytest.raises(af.InputError, match="times as much as the settings imply"):
        af.read(table.assign(payoff=table["payoff"] / 100))
    assert "payoffs vary" in af.read(table.assign(sigma=table["sigma"] * 2)).warnings[0]
    assert "per unit of time" in af.read(table.assign(r=table["r"] * table["dt"])).warnings[0]
    assert "delta is a rate" in af.read(table.assign(delta=20)).warnings[0]


def test_a_lottery_file_with_rounds_and_payoffs_is_still_a_lottery():
    columns = {"subject": "a", "round": 1, "step": 1, "n": 1, "payoff": 5, "p": 0.5, "answer": 0.4}
    with pytest.raises(af.InputError, match="ce, matching_p or choice"):
        af.read(pd.DataFrame([columns]))
