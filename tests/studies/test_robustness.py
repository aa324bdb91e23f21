import numpy as np
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.studies.variants import variants_of


def test_each_variant_changes_one_thing_and_keeps_the_question(clinic_fit):
    variants, refused = variants_of(clinic_fit)
    assert not refused and list(variants) == [
        *("as fitted", "utility = spline", "utility = levels", "weighting = prelec"),
        *("choice_rule = difference", "choice_rule = ratio", "lapses = off", "lapses = subject"),
        *("agent = reu", "agent = levy-exp", "without flagged people"),
    ]
    assert variants["agent = reu"].model.formula == ("phi ~ group + visit", "rho + sensitivity ~ 1")
    assert variants["agent = reu"].model.options["utility"] == "power"
    assert variants["utility = levels"].model.formula[1] == "sensitivity ~ 1"
    assert variants["without flagged people"].without == ("p1",)


@pytest.mark.slow
def test_no_ratio_is_taken_of_a_mixed_lottery_and_nothing():
    trials = af.simulate("maxmin", "mixed-signs", 2, seed=1).trials
    variants, refused = variants_of(af.fit(trials, "maxmin", seed=1, draws=10, tune=10, quiet=True))
    assert "choice_rule = difference" in variants and "choice_rule = ratio" not in variants
    assert "keeps only the sign" in refused["choice_rule = ratio"]


@pytest.mark.slow
def test_it_gives_what_separate_fits_give_and_resumes(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = af.simulate("maxmin", "narrow-masks", 10, seed=1).trials.table
    table["block"] = np.resize(["early"] * 8 + ["late"] * 8, len(table))
    fit = af.fit(table, "maxmin", formula="aversion ~ block", seed=1, quiet=True)
    fit.save("fit.nc")
    assert main(["robustness", "fit.nc", "--out", "out", "--cores", "1"]) in (0, 3)
    result = af.load("out")
    rows = result.table.set_index("variant")
    assert list(rows.index) == [
        "as fitted",
        "shared noise",
        "no slips",
        "agent = reu",
        "agent = levy-exp",
    ]
    seed = result.replicates["seed"].iloc[0]
    other = af.fit(
        table, "levy-exp", formula="aversion ~ block", seed=int(seed), cores=1, quiet=True
    )
    row, effect = rows.loc["agent = levy-exp"], "block[late - early] on premium"
    assert row["premium"] == pytest.approx(other.draws("premium")["overall"].median())
    assert row[effect] == pytest.approx(other.draws("premium")["block[late - early]"].median())
    scores = af.compare(fit, other).table.set_index("model")["elpd_loo"]
    assert row["elpd_diff"] == pytest.approx(scores["levy-exp"] - scores["maxmin"])
    assert "the premium ranged from" in result.sentence and "always included 0" in result.sentence
    assert "agent = reu" in af.table("out")
    assert main(["figure", "out", "robustness", "--out", "curve.pdf"]) == 0

    capsys.readouterr()
    next((tmp_path / "out" / "replicates").glob("*-4.json")).unlink()
    assert af.robustness("fit.nc", out="out").table.equals(result.table)
    assert "Running 1 variants" in capsys.readouterr().err
    with pytest.raises(af.InputError, match="differs from this one"):
        af.robustness(other, out="out", seed=1)
