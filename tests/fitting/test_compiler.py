import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import ambiguity_fit as af
from ambiguity_fit.fitting import sampler
from ambiguity_fit.model.factory import build_model
from tests.plans import planned


@pytest.mark.parametrize("which", ["standard_fit", "clinic_fit"])
def test_the_compiled_function_is_pymc_s_density_on_swapped_data(which, request):
    fit = request.getfixturevalue(which)
    fewer = fit.trials.table.sample(frac=0.8, random_state=0)
    before = sampler.SPENT["compilations"]
    compiled = sampler.compile_model(*planned(fewer, fit.model))
    assert sampler.SPENT["compilations"] == before

    model = build_model(*planned(fewer, fit.model))
    outputs = [model.logp(), *pt.grad(model.logp(), model.value_vars)]
    plain = pytensor.function(model.value_vars, outputs, mode="FAST_COMPILE")
    rng, start = np.random.default_rng(0), model.initial_point(0)
    values = [rng.normal(start[own.name], 0.3) for own in model.value_vars]
    logp, *gradient = plain(*values)
    found = compiled.evaluate(np.concatenate([np.ravel(own) for own in values])[None])
    assert found[0][0] == pytest.approx(logp, rel=1e-9)
    expected = np.concatenate([own.ravel() for own in gradient])
    np.testing.assert_allclose(found[1][0], expected, rtol=1e-6, atol=1e-6)


def test_an_interrupted_run_returns_nothing(standard_study, standard_fit):
    def interrupt(*_):
        raise KeyboardInterrupt

    compiled = sampler.compile_model(*planned(standard_study.trials.table, af.Model("reu")))
    with pytest.raises(KeyboardInterrupt):
        sampler.sample(compiled, sampler.Settings(1, draws=10**5, tune=100), 1, interrupt)
