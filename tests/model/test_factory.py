"""The model that is sampled, against the same model written plainly.

The sampler's coordinates differ from the plain ones, so the two densities must be equal once the
Jacobian between them, taken numerically, is allowed for.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import ambiguity_fit as af
from ambiguity_fit.sampling.density import build_density
from tests import oracles
from tests.densities import Flat, tuned
from tests.plans import planned

TRIALS = pd.DataFrame(
    {
        "p_low": [0, 0.2, 0.1, 0.5],
        "p_high": [1, 0.6, 0.9, 0.8],
        "urn": ["A", "A", "B", "B"],
        "bet_on": ["blue", "red", "blue", "red"],
    }
)
NO_SLIPS = {"slip": 0, "fifty_fifty": 0}
MU_PRIORS = {
    "Normal(0.2, 0.7)": stats.norm(0.2, 0.7),
    "Uniform(-1, 2)": stats.uniform(-1, 3),
    "StudentT(4, 0.2, 0.7)": stats.t(4, 0.2, 0.7),
}
GROUP = np.array([-1, -1, -1, 1, 1])  # x, x, x, y, y
PEOPLE = pd.DataFrame({"subject": list("abcde"), "group": list("xxxyy")}).merge(
    pd.DataFrame({"visit": [1, 2]}), how="cross"
)


@pytest.fixture(scope="module")
def table():
    return af.simulate("reu", TRIALS, PEOPLE.iloc[:-1], truth={"noise": 0.1}, seed=1).trials.table


def assert_same_density(table, model, names, to_plain, plain_logp):
    """`to_plain` maps the named variables to as many free ones, which `plain_logp` takes."""
    density = tuned(table, model, names)

    def plain(x):
        return to_plain(*density.named(x))

    def flat(x):
        return np.concatenate([np.ravel(own) for own in plain(x)])

    gaps = []
    for x in np.random.default_rng(0).normal(0, 0.5, (3, density.size)):
        jacobian = [(flat(x + step) - flat(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]
        gaps.append(density.logp(x) - plain_logp(*plain(x)) - np.linalg.slogdet(jacobian)[1])
    np.testing.assert_allclose(gaps, 0, atol=1e-5)


def normal(x, mu=0.0, sd=1.0):
    return stats.norm(mu, sd).logpdf(x).sum()


def log_likelihood(table, agent, person, belief):
    total = 0.0
    for trial in table.to_dict("records"):
        who, visit = "abcde".index(trial["subject"]), 2 * trial["visit"] - 3
        mean, size = belief(who, "AB".index(trial["urn"]))
        shapes = (mean * size, (1 - mean) * size)[:: -1 if trial["bet_on"] == "red" else 1]
        trial |= {"prize": 1, "other": 0, "choice": np.nan}
        total += oracles.trial_log_likelihood(agent, trial, person(who, visit) | {"rho": 1}, shapes)
    return total


@pytest.mark.parametrize("mu_prior", MU_PRIORS)
def test_the_hierarchy(table, mu_prior):
    model = af.Model(
        "reu",
        fixed=NO_SLIPS | {"noise": 0.1, "belief_mean": {"B": 0.4}},
        priors={"phi": {"mu": mu_prior}},
    )
    of_mu = MU_PRIORS[mu_prior]

    def to_plain(mu, sigma, phi, mean, size):
        return mu, sigma, np.arcsinh((1 - phi) / 2) / 2, logit(mean), np.log(size)

    def plain_logp(mu, sigma, x, mean, size):
        return (
            of_mu.logpdf(mu)
            + stats.halfnorm.logpdf(sigma)
            + normal(x, mu, sigma)
            + normal(mean)
            + normal(size, np.log(4))
            + log_likelihood(
                table,
                "reu",
                lambda who, _: {"phi": 1 - 2 * np.sinh(2 * x[who]), "noise": 0.1},
                lambda _, urn: ([expit(mean[0]), 0.4][urn], np.exp(size[urn])),
            )
        )

    names = ["phi_mu", "phi_sigma", "phi", "belief_mean", "belief_concentration"]
    assert_same_density(table, model, names, to_plain, plain_logp)


def test_groups_by_visits_with_a_missed_visit(table):
    model = af.Model("maxmin", formula="aversion ~ group * visit", fixed=NO_SLIPS | {"noise": 0.1})

    # The first level of a two-level category is coded +1.
    def plain_logp(b, sd, people):
        base, by_group, by_visit, by_both = b[0]
        return (
            normal(b[0], 0, [1, 1 / 2, 1 / 2, 1 / 4])
            + stats.halfnorm.logpdf(sd).sum()
            + normal(people[0, 0], base - by_group * GROUP, sd[0])
            + normal(people[0, 1], by_visit - by_both * GROUP, sd[1])
            + log_likelihood(
                table,
                "maxmin",
                lambda who, visit: {
                    "aversion": np.tanh(people[0, 0, who] - visit * people[0, 1, who]),
                    "noise": 0.1,
                },
                lambda *_: (0.5, 2),
            )
        )

    names = [f"aversion_{part}" for part in ("coefficients", "spreads", "people")]
    assert_same_density(table, model, names, lambda *values: values, plain_logp)


def test_an_effect_within_people_that_is_the_same_in_everybody(table):
    formula = "aversion ~ group + visit + (1 | subject)"
    model = af.Model("maxmin", formula=formula, fixed=NO_SLIPS | {"noise": 0.1})

    def plain_logp(b, sd, intercepts):
        base, by_group, by_visit = b[0]

        def person(who, visit):
            return {"aversion": np.tanh(intercepts[who] - visit * by_visit), "noise": 0.1}

        return (
            normal(b[0], 0, [1, 1 / 2, 1 / 2])
            + stats.halfnorm.logpdf(sd).sum()
            + normal(intercepts, base - by_group * GROUP, sd[0])
            + log_likelihood(table, "maxmin", person, lambda *_: (0.5, 2))
        )

    names = [f"aversion_{part}" for part in ("coefficients", "spreads", "people")]
    assert_same_density(table, model, names, lambda b, sd, x: (b, sd, x[0, 0]), plain_logp)


def test_personal_beliefs_that_differ_by_group(table):
    formulas = ["belief_mean ~ group + (1 | subject)", "belief_concentration ~ group"]
    model = af.Model("neutral", formula=formulas, fixed=NO_SLIPS | {"noise": 0.1})

    def plain_logp(b, sd, people, size, size_sd, sizes):
        return (
            normal(b, 0, [1, 1 / 2])
            + stats.halfnorm.logpdf(sd).sum()
            + normal(people[:, 0], b[:, [0]] - b[:, [1]] * GROUP, sd[0])
            + normal(size, [np.log(4), 0], [1, 1 / 2])
            + stats.halfnorm.logpdf(size_sd).sum()
            + normal(sizes[:, 0], size[:, [0]] - size[:, [1]] * GROUP, size_sd[0])
            + log_likelihood(
                table,
                "neutral",
                lambda *_: {"noise": 0.1},
                lambda who, urn: (
                    expit(people[urn, 0, who]),
                    np.exp(sizes[urn, 0, who]),
                ),
            )
        )

    parts = ("coefficients", "spreads", "people")
    names = [f"belief_{name}_{part}" for name in ("mean", "concentration") for part in parts]
    assert_same_density(table, model, names, lambda *values: values, plain_logp)


def test_a_shared_noise_above_a_floor_which_the_pseudo_likelihood_follows(table):
    model = af.Model("maxmin", options={"personal_noise": False}, fixed=NO_SLIPS)

    def plain_logp(mu, sigma, x, noise):
        return (
            normal(mu)
            + stats.halfnorm.logpdf(sigma)
            + normal(x, mu, sigma)
            + stats.lognorm(1, 0.025, 0.08).logpdf(noise)
            + log_likelihood(
                table,
                "maxmin",
                lambda who, _: {"aversion": np.tanh(x[who]), "noise": noise},
                lambda *_: (0.5, 2),
            )
        )

    def to_plain(mu, sigma, aversion, noise):
        return mu, sigma, np.arctanh(aversion), noise

    names = ["aversion_mu", "aversion_sigma", "aversion", "noise"]
    assert_same_density(table, model, names, to_plain, plain_logp)


def test_the_published_model_has_exactly_the_published_priors(table):
    def plain_logp(mu, sigma, phi, a, b, noise):
        shapes = np.array([a, b]).T[table["urn"].map("AB".index)]
        shapes[table["bet_on"] == "red"] = shapes[table["bet_on"] == "red", ::-1]
        own = phi[table["subject"].map("abcde".index)]
        m = af.matching_probability(table["p_low"], table["p_high"], *shapes.T, own)
        return (
            normal(mu, 1, 3)
            + stats.halfnorm(scale=2).logpdf(sigma)
            + normal(phi, mu, sigma)
            + stats.uniform(0.5, 49.5).logpdf([a, b]).sum()
            + stats.halfnorm(scale=0.05).logpdf(noise)
            + normal(table["matching_p"], m, noise)
        )

    names = ["phi_mu", "phi_sigma", "phi", "belief_a", "belief_b", "noise"]
    assert_same_density(table, "reu-published", names, lambda *values: values, plain_logp)


@pytest.mark.parametrize("model", ["reu", "reu-published"])
def test_the_density_is_finite_wherever_the_sampler_may_step(table, model):
    built = build_density(*planned(table, model))
    density, start = (
        Flat(built.model, []),
        np.hstack([built.starts[rv.name][0] for rv in built.model.free_RVs]),
    )
    assert np.isfinite([density.logp(start + far) for far in (-1.5, 1.5)]).all()


def test_nothing_is_stored_by_trial(table):
    density = tuned(table, "reu")
    assert max(own.size for own in density.named(np.zeros(density.size))) == 5
