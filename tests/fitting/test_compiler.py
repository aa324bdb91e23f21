from dataclasses import replace

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.numerics.graphs import Graph
from ambiguity_fit.numerics.kernel_op import allow_compiling
from ambiguity_fit.numerics.tape import playing
from ambiguity_fit.results.checks.convergence import Run
from ambiguity_fit.sampling import retries, run, sampler
from ambiguity_fit.sampling.centring import Deviations, PseudoLikelihood, scores
from ambiguity_fit.sampling.compiler import compile_density
from ambiguity_fit.sampling.coordinates import learn_coordinates
from ambiguity_fit.sampling.density import LATENTS, PSEUDO_LIKELIHOOD, STRAIGHTENING, build_density
from ambiguity_fit.sampling.progress import SPENT
from ambiguity_fit.sampling.skew import learn_skew
from tests.plans import planned


def compiled_for(table, model):
    return compile_density(build_density(*planned(table, model)))


def fewer_people_and_urns(fit):
    priors = {
        "phi": {"mu": "Normal(0.3, 2)", "sd": "HalfNormal(0.4)"},
        "slip": "LogitNormal(-2, 2)",
    }
    table = fit.trials.table.query("subject > 's07' and urn != 'B'")
    return table.sample(frac=0.8, random_state=0), af.Model("reu", priors=priors)


def more_coefficients(fit):
    table = fit.trials.table.query("subject != 'p2'")
    number = table["subject"].factorize()[0]
    table = table.assign(site=np.array(list("abc"))[number % 3], age=20 + number**2 % 17)
    formula = ["aversion ~ group * visit + site + age + run", "rho + sensitivity ~ 1"]
    priors = {"rho": {"link": "2*expit(x)"}}
    return table, replace(fit.model, formula=formula, effects={"aversion": 0.3}, priors=priors)


@pytest.mark.parametrize(
    ("which", "other"), [("standard_fit", fewer_people_and_urns), ("clinic_fit", more_coefficients)]
)
def test_other_sizes_and_priors_share_a_graph_and_give_pymc_s_density(which, other, request):
    fit = request.getfixturevalue(which)
    compiled_for(fit.trials.table, fit.model)
    density, before = build_density(*planned(*other(fit))), SPENT["compilations"]
    compiled = compile_density(density)
    assert SPENT["compilations"] == before
    assert_as_pymc(compiled, density)


EVERY_FAMILY = {
    "aversion": {"mu": "StudentT(4, 0, 1)", "sd": "Exponential(2)"},
    "rho": {"link": "2*Phi(x)", "mu": "Uniform(-2, 1)", "sd": "Gamma(2, 3)"},
    "sensitivity": {"mu": 0.5, "sd": "LogNormal(0, 1)"},
    "lapse": "Beta(1, 20)",
}


@pytest.mark.parametrize(
    ("model", "design"),
    [
        *((name, None) for name in all_agents()),
        (af.Model("maxmin", priors=EVERY_FAMILY), "levy"),
        (af.Model("maxmin", options={"utility": "levels", "choice_rule": "ratio"}), "levels"),
        (af.Model("reu", options={"weighting": "prelec", "rounded": False}), "long-odds"),
    ],
)
@pytest.mark.slow
def test_no_built_in_model_is_compiled_whole(model, design, monkeypatch):
    monkeypatch.delattr(playing, "_whole")
    monkeypatch.delattr(Graph, "function")
    density = build_density(*planned(af.simulate(model, design, 3, seed=1).trials.table, model))
    assert_as_pymc(compile_density(density), density)


def assert_as_pymc(compiled, density):
    model = density.model
    outputs = [model.logp(), *pt.grad(model.logp(), model.value_vars)]
    plain = pytensor.function(model.value_vars, outputs, mode="FAST_COMPILE")
    values = [np.random.default_rng(0).normal(start[0], 0.3) for start in density.starts.values()]
    logp, *gradient = plain(*values)
    found = compiled.evaluate(np.concatenate(values)[None])
    assert found[0][0] == pytest.approx(logp, rel=1e-9)
    np.testing.assert_allclose(found[1][0], np.concatenate(gradient), rtol=1e-6, atol=1e-6)


@pytest.mark.slow
def test_centring_under_a_correlated_population():
    rng, (size, n) = np.random.default_rng(0), (3, 5)
    roots, mean, z, natural = rng.normal(size=(n, size, size)), *rng.normal(size=(3, size, n))
    pseudo, root = ((roots @ roots.mT).transpose(1, 2, 0), natural), rng.normal(size=(size, size))
    deviations, log_jacobian, *_ = Deviations.run(mean, root @ root.T, z, *pseudo)
    whole = roots @ roots.mT + root @ root.T
    pulled = natural.T[..., None] - roots @ roots.mT @ mean.T[..., None]
    expected = np.linalg.solve(whole, pulled) + np.linalg.solve(
        np.linalg.cholesky(whole).mT, z.T[..., None]
    )
    np.testing.assert_allclose(deviations, expected[..., 0].T)
    assert log_jacobian.sum() == pytest.approx(-np.linalg.slogdet(whole)[1].sum() / 2)

    def total(mean, root, z):
        deviations, log_jacobian, *_ = Deviations()(mean, root @ root.T, z, *pseudo)
        return (deviations**3).sum() + (log_jacobian * natural).sum()

    allow_compiling()
    pytensor.gradient.verify_grad(total, [mean, root, z], rng=rng, mode="FAST_COMPILE")


@pytest.fixture(scope="module")
def on_a_ridge(standard_fit):
    """Chains that have learnt their coordinates on one colour, where every map is in use."""
    table = af.simulate("reu", "one-colour", seed=1).trials.table
    first = compiled_for(table, "reu")
    chains = sampler.Sampler(
        first, ["phi"], sampler.Settings(1, draws=20, tune=400, chains=2), None
    )
    chains.start()
    arrays = chains.compiled.arrays
    assert (
        arrays["skew"][2].any()
        and arrays["triangular"][2, 10:].any()
        and arrays[STRAIGHTENING].max() == 2
    )
    return first, chains


@pytest.mark.slow
def test_learnt_coordinates_leave_the_posterior_as_it_was(on_a_ridge):
    """Take each set of coordinates to the model's own, where the two densities must be equal."""
    first, chains = on_a_ridge

    def own(compiled, points):
        shared = compiled.moved(points)[:, : compiled.n_shared]
        return np.hstack(
            [shared, compiled.expand(points, LATENTS)[LATENTS[0]].reshape(len(points), -1)]
        )

    def density(compiled, point):
        steps = 1e-6 * np.eye(len(point))
        jacobian = (own(compiled, point + steps) - own(compiled, point - steps)) / 2e-6
        return compiled.evaluate(point[None])[0][0] - np.linalg.slogdet(jacobian)[1]

    gaps, points = [], chains.recent[0, ::7]
    x, means, priors = chains.compiled.expand(points, LATENTS).values()
    pseudo = PseudoLikelihood(*(first.arrays[name] for name in PSEUDO_LIKELIHOOD))
    for point, *latents in zip(points, x, means, priors, strict=True):
        shared = chains.compiled.moved(point[None])[0, : first.n_shared]
        same = np.r_[shared, scores(pseudo, *latents).ravel()]
        np.testing.assert_allclose(
            own(first, same[None]), own(chains.compiled, point[None]), atol=1e-9
        )
        gaps.append(density(chains.compiled, point) - density(first, same))
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-4, rtol=0)


@pytest.mark.slow
def test_the_gradient_in_learnt_coordinates(on_a_ridge):
    compiled, point = on_a_ridge[1].compiled, on_a_ridge[1].recent[0, -1]
    steps = 1e-5 * np.eye(len(point))
    expected = (compiled.evaluate(point + steps)[0] - compiled.evaluate(point - steps)[0]) / 2e-5
    np.testing.assert_allclose(compiled.evaluate(point[None])[1][0], expected, atol=1e-4)


@pytest.mark.slow
def test_chains_that_hardly_moved_leave_the_coordinates_as_they_were(on_a_ridge):
    first, chains = on_a_ridge
    stuck = np.repeat(chains.recent[0, :6], 50, axis=0)
    assert learn_coordinates(chains.compiled, stuck)[0] is chains.compiled
    assert learn_coordinates(first, np.tile(first.start, (300, 1)))[0] is first


@pytest.mark.slow
def test_too_few_draws_are_added_to_and_divergences_are_replaced(standard_fit, monkeypatch):
    few = sampler.Settings(1, draws=60, tune=200, chains=2)
    monkeypatch.setattr(run, "default_settings", lambda *_: few)
    monkeypatch.setattr(retries, "_NEARLY_MIXED", np.inf)
    monkeypatch.setattr(retries, "MAX_RUNS", 1)
    short = af.fit(standard_fit.trials, seed=1, chains=2, quiet=True)
    monkeypatch.setattr(retries, "MAX_RUNS", 2)
    longer = af.fit(standard_fit.trials, seed=1, chains=2, quiet=True)
    assert longer.settings.draws == 120 and "went on as long again" in longer.checks.messages[1]
    # The group's draws are too few as well, so nobody's have jumped.
    np.testing.assert_array_equal(longer.sampled()["phi"][:, :60], short.sampled()["phi"])

    judge, divergences = Run.of, iter([3])
    monkeypatch.setattr(
        Run, "of", lambda *own: replace(judge(*own), divergences=next(divergences, 0))
    )
    again = af.fit(standard_fit.trials, seed=1, chains=2, quiet=True)
    assert (
        "3 divergences" in again.checks.messages[1] and "smaller steps" in again.checks.messages[1]
    )
    assert [(own.divergences, own.then) for own in again.checks.runs] == [
        (3, "smaller steps"),
        (0, "kept"),
    ]
    assert (again.settings.draws, again.settings.target_accept) == (60, 0.975)
    assert not np.isin(again.sampled()["phi"], short.sampled()["phi"]).any()


def test_a_large_study_keeps_its_step_size(clinic_fit, monkeypatch):
    """Here a small study passes for a large one."""
    plan = clinic_fit.plan
    monkeypatch.setattr(sampler, "_MANY_LATENTS", plan.n_latents / 2.25)
    # Acceptance is 2 Phi(-sd / 2), and 0.9 means an sd of 0.251.
    assert sampler.default_settings(plan, 1).target_accept == 0.85


def test_paths_are_cut_only_in_a_first_run_of_a_nearly_normal_posterior(clinic_fit, monkeypatch):
    monkeypatch.setattr(sampler, "_SHORT_PATH", 0.5)
    compiled, depths = compiled_for(clinic_fit.trials.table, clinic_fit.model), []
    for may_resume, most_misfit in [(False, np.inf), (True, 1.0), (True, np.inf)]:
        monkeypatch.setattr("ambiguity_fit.sampling.chains._MOST_MISFIT", most_misfit)
        chains = sampler.Sampler(compiled, ["lapse"], sampler.Settings(1, 50, 300, 2), 1)
        chains.start(may_resume=may_resume)
        assert not chains.statistics["maxdepth_reached"].any()
        depths.append(chains.statistics["depth"].mean())
    chains.resume(0.9)
    assert depths[0] == depths[1]
    assert depths[2] + 1 <= min(depths[0], chains.statistics["depth"][:, 50:].mean())


def test_the_misfit_is_1_for_a_normal_and_more_for_heavy_tails():
    """The logistic has an sd of pi / sqrt(3), and its gradient one of 1 / sqrt(3)."""
    rng = np.random.default_rng(1)
    normal, logistic = rng.normal(3, 2, 100_000), rng.logistic(size=100_000)
    slopes = np.column_stack([(3 - normal) / 4, -np.tanh(logistic / 2)])
    misfits = learn_skew(np.column_stack([normal, logistic]), slopes)[2]
    assert misfits == pytest.approx([1, np.pi / 3], rel=0.01)


def test_an_interrupted_run_returns_nothing(standard_study, standard_fit):
    def interrupt(*_):
        raise KeyboardInterrupt

    compiled = compiled_for(standard_study.trials.table, "reu")
    with pytest.raises(KeyboardInterrupt):
        sampler.Sampler(compiled, ["phi"], sampler.Settings(1, draws=10**5, tune=100), 1).start(
            interrupt
        )
