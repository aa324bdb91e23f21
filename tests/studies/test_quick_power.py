"""Quick power, against textbook tests.

Under max-min, a matching probability is 1/2 - aversion * width / 2 plus Normal noise. With an
unbounded aversion the model is therefore linear, and each person's error variance is known.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from tests.example_agents import example

WIDTH, TRIALS, SD = 0.5, 4, 0.1
LIST = pd.DataFrame({"p": 0.5, "ambiguity": [WIDTH] * TRIALS})


def linear(error, subjects, mu="Normal(0, 10)", sd="LogNormal(-2, 10)", effects=None, **arguments):
    """Quick power, where each person's aversion is measured with an sd of `error`."""
    model = af.Model(
        "maxmin",
        priors={"aversion": {"link": "x", "mu": mu, "sd": sd}},
        fixed={"noise": error * WIDTH / 2 * TRIALS**0.5},
        options={"rounded": False},
        effects=effects or {},
    )
    usual = {"design": LIST, "truth": {"aversion": f"Normal(0, {SD})"}}
    return af.power(model, subjects=subjects, quick=True, **usual | arguments).table


def t_test(shift, freedom):
    return stats.nct.sf(stats.t.ppf(0.975, freedom), freedom, shift)


def assert_close(table, power, false_positives=0.05, atol=0.012):
    np.testing.assert_allclose(table["approximate_power"], power, atol=atol)
    np.testing.assert_allclose(
        table["approximate_false_positive_rate"], false_positives, atol=atol / 2
    )


def test_precise_people_give_the_power_of_a_t_test():
    n = np.array([8, 30, 80])
    table = linear(0.002, n, effect=-0.8)
    assert_close(table, t_test(0.8 * np.sqrt(n / 4), n - 2))
    assert table["doubts"].tolist() == ["few people", "", ""]


def test_error_of_measurement_shrinks_the_effect():
    table = linear(SD, 200, effect=0.5, trials=[TRIALS, 4 * TRIALS])
    reliability = np.array([1 / 2, 4 / 5])
    np.testing.assert_allclose(table["reliability"], reliability, atol=0.01)
    assert_close(table, t_test(0.5 * np.sqrt(50 * reliability), 198))


def test_a_correlation_has_the_power_of_a_test_under_the_lkj_prior():
    """The likelihood of rho given r is Jeffreys' form, which is all but exact."""
    n, rho = 40, np.linspace(-0.999, 0.999, 1000)
    x, noise = np.random.default_rng(0).standard_normal((2, 20_000, n))
    found = stats.pearsonr(x, 0.4 * x + 0.84**0.5 * noise, axis=1).statistic
    r = np.linspace(0, 0.9, 901)[:, None]
    posterior = (1 - rho**2) ** (1 + (n - 1) / 2) * (1 - rho * r) ** (1.5 - n)
    least = r[posterior[:, rho > 0].sum(axis=1) > 0.975 * posterior.sum(axis=1)].min()
    table = linear(0.002, n, question="correlation", effect=0.4)
    by_chance = 2 * stats.beta.sf((1 + least) / 2, n / 2 - 1, n / 2 - 1)
    assert_close(table, (found > least).mean(), by_chance)


def test_a_known_spread_and_a_narrow_prior_give_a_shrunken_z_test():
    error, prior = 2 * SD * np.sqrt(2 / 40), 0.05
    table = linear(SD, 40, sd=SD, effects={"aversion": prior}, effect=1.5)
    needed = 1.96 * np.sqrt(1 + (error / prior) ** 2)
    assert_close(table, stats.norm.cdf(1.5 * SD / error - needed), 2 * stats.norm.sf(needed))
    assert table["doubts"].item() == "prior"


def test_a_prior_that_expects_aversion_finds_it_more_often():
    error, centre, scale = SD * np.sqrt(2 / 30), 0.1, 0.05
    table = linear(SD, 30, mu=f"Normal({centre}, {scale})", sd=SD, question="averse")
    needed, head_start = 1.96 * np.sqrt(1 + (error / scale) ** 2), centre * error / scale**2
    false_positives = stats.norm.sf(needed - head_start) + stats.norm.sf(needed + head_start)
    assert_close(table, stats.norm.cdf(0.5 * SD / error + head_start - needed), false_positives)


def test_a_skewed_population_has_the_power_of_simulated_t_tests():
    scores = np.random.default_rng(0).standard_normal((20_000, 25))
    tested = stats.ttest_1samp(np.exp(-1 + 0.3 * (scores + 0.45)), np.exp(-1), axis=1)
    truth = {"aversion": "LogNormal(-1, 0.3)"}
    table = linear(0.002, 25, question="averse", effect=0.45, neutral=np.exp(-1), truth=truth)
    power = ((tested.pvalue < 0.05) & (tested.statistic > 0)).mean()
    assert table["approximate_power"].item() == pytest.approx(power, abs=0.015)


def test_people_keep_their_own_lists():
    lists = pd.concat([LIST.assign(subject="long"), LIST[:1].assign(subject="short")])
    reliability = linear(SD, 40, design=lists)["reliability"].item()
    assert reliability == pytest.approx((1 / 2 + 1 / 5) / 2, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "doubt"),
    [
        ({"design": "one-colour"}, "ridge"),
        ({"model": "maxmin", "design": "levy", "trials": 12}, "little information"),
        ({"model": "maxmin", "truth": {"aversion": "Normal(0.5, 0.35)"}}, "not Normal"),
        ({"model": "maxmin", "design": "levy", "truth": {"lapse": "Beta(1, 9)"}}, "wrong model"),
        ({"design": LIST, "truth": {"belief_a": 4}}, "wrong model"),
    ],
)
def test_says_where_it_cannot_be_trusted(arguments, doubt):
    result = af.power(subjects=60, quick=True, **arguments)
    assert doubt in result.table["doubts"].item()
    assert f"Do not trust the approximation at the sizes tried ({doubt})" in " ".join(
        result.messages
    )
    assert "Not to be trusted" in [t.get_text() for t in af.plot_power(result).legends[0].texts]


def test_refuses_what_it_cannot_approximate():
    with pytest.raises(af.InputError, match="needs a Normal prior"):
        linear(SD, 30, mu="Uniform(0, 1)", question="averse")
    with pytest.raises(af.InputError, match="no replicates to keep"):
        linear(SD, 30, out="power")


def test_takes_a_users_agent(tmp_path):
    agent = example("gambler", tmp_path)
    table = af.power(af.Model(agent), subjects=40, effect=0.8, quick=True).table
    attenuated = t_test(0.8 * np.sqrt(10 * table["reliability"]), 38)
    assert_close(table, attenuated, atol=0.04)


def test_a_quick_result_and_a_simulated_study_never_share_a_folder(tmp_path, capsys):
    command, quick, study = ["power", "--model", "maxmin"], tmp_path / "quick", tmp_path / "study"
    assert main([*command, "--quick", "--seed", "1", "--out", str(quick)]) == 0
    assert "only to a simulated study: seed" in capsys.readouterr().out
    assert pd.read_csv(quick / "quick-power.csv")["subjects"].tolist() == [20, 40, 80]
    page = (quick / "report.html").read_text("utf-8")
    assert "is an approximation" in page and "Monte Carlo" not in page and "replicate" not in page

    study.mkdir()
    (study / "study.json").write_text("{}")
    for rest in (["--out", str(quick)], ["--quick", "--out", str(study)]):
        assert main([*command, *rest, "--overwrite"]) == 2
        assert "holds other results" in capsys.readouterr().err
    assert main(command) == 2
    assert "needs --out" in capsys.readouterr().err
