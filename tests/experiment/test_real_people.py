"""Adaptive sessions that are answered from real people's recorded choices."""

import pandas as pd
import pytest

import ambiguity_fit as af
from tests.real_studies import read_study

KEY = ["p_low", "p_high", "prize"]


@pytest.mark.slow
def test_a_third_of_korem_s_trials_say_nearly_as_much_as_all(real_data):
    table = read_study(real_data, "korem-qualmod").table.sample(frac=1, random_state=1)
    candidates, logs = table.loc[table["prize"] > 5, [*KEY, "ref_prize"]], []
    for subject, rows in table.groupby("subject"):
        left = rows.groupby(KEY)["choice"].agg(list).to_dict()
        session = af.adaptive("maxmin", candidates, trials=28, subject=subject, seed=1)
        while trial := session.next():
            answers = left.get(tuple(trial[name] for name in KEY))
            session.record(answers.pop() if answers else None)
        logs.append(session.log())
    short, whole = (
        af.fit(trials, "maxmin", seed=1, quiet=True)
        for trials in (pd.concat(logs, ignore_index=True), table)
    )
    first, second = (
        fit.subjects().query("parameter == 'aversion'").set_index("subject")["median"]
        for fit in (short, whole)
    )
    assert short.checks.converged and first.corr(second) > 0.85
