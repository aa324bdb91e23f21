"""Agents that are written outside the package."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.cli.main import main
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.simulation.simulator import simulate_draw
from ambiguity_fit.sampling.compiler import compile_density
from ambiguity_fit.sampling.density import build_density
from ambiguity_fit.sampling.progress import SPENT
from tests.example_agents import SOURCES, example
from tests.plans import planned

STORED = Path(__file__).parents[1] / "stored" / "own-agent"
NORMAL = af.Population("x", "Normal(0, 1)")


class Cued(af.LotteryAgent):
    """Its parameters have names that built-in agents use, or that look like theirs."""

    columns = ("cue",)
    weight_1 = af.Parameter("weight_1", "of the cue", af.Population("0.5*tanh(x)", "Normal(0, 1)"))
    phi = af.Parameter("phi", "a share", "Beta(2, 2)", domain=(0, 1))

    def match(self, params, data):
        lean = params["phi"][data["unit"]] + params["weight_1"][data["unit"]] * data["cue"]
        return data["low"] + lean * data["width"]

    def predict(self, params, data, response, constants):
        return super().predict(params, data, response, constants) + data["cue"] * data["width"] / 99


class Conservative(af.Agent):
    task = "inference"
    slope = af.Parameter("slope", "log-odds for each signal", "StudentT(4, 0, 0.3)", typical=0.2)

    def predict(self, params, data, response, constants):
        return params["slope"][data["unit"]] * (2 * data["k"] - data["n"])


def predictions(agent, table, **values):
    plan, observed = planned(table, agent)
    draw = draw_priors(plan, (1, 1), np.random.default_rng(0))
    draw |= {name: np.broadcast_to(x, draw[name].shape) for name, x in values.items()}
    return Evaluator(plan, draw).predictions(observed)[0]


def test_the_examples_predict_what_their_theories_say(tmp_path):
    table = af.simulate("maxmin", "levy", 2, seed=1).trials.table
    m = (table["p_low"] + table["p_high"]) / 2 - 0.4 * (table["p_high"] - table["p_low"]) / 2
    linear = {"rho": 1.0, "bend": 0.0, "twist": 0.0, "dominance": 0.0}
    found = predictions(example("gambler", tmp_path), table, aversion=0.4, bias=0.1, **linear)
    np.testing.assert_allclose(found, m - 5 / table["prize"] + 0.1, atol=1e-12)

    table = af.simulate(subjects=2, seed=1).trials.table
    lean = table["urn"].map({"A": 0.1, "B": 0.5, "C": 0.8})
    lean = lean.where(table["bet_on"] == table["bet_on"].min(), 1 - lean)
    half = (table["p_high"] - table["p_low"]) / 2
    worst = table["p_low"] + lean * half
    found = predictions(example("alpha_maxmin", tmp_path), table, alpha=0.7, lean=[0.1, 0.5, 0.8])
    np.testing.assert_allclose(found, 0.7 * worst + 0.3 * (worst + half))

    table = af.simulate("bayes-bandit", subjects=2, seed=1).trials.table
    explorer, even = example("explorer", tmp_path), table["r"]  # as the arms' means are 0 and 1
    bayes = predictions("bayes-bandit", table)
    found = predictions(explorer, table, curiosity=1.0, fatigue=0.1)
    expected = expit(logit(bayes + even) - 0.1 * table["step"]) - even
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_further_columns_follow_their_rows_and_names_are_only_names():
    design = af.simulate("maxmin", "two-masks", 1, seed=1).trials.table.drop(columns="subject")
    design["cue"] = np.arange(len(design)) % 3 - 1
    study = af.simulate(af.Model(Cued(), fixed={"weight_1": 0.2}), design, 3, seed=1)
    assert study.truth.query("parameter == 'phi'")["value"].tolist() == [0.5]
    table = study.trials.table.assign(matching_p=0.5).drop(columns="choice")
    lean = 0.3 + 0.2 * table["cue"]
    expected = table["p_low"] + (lean + table["cue"] / 99) * (table["p_high"] - table["p_low"])
    np.testing.assert_allclose(predictions(Cued(), table, phi=0.3, weight_1=0.2), expected)
    with pytest.raises(af.InputError, match=r"reads further columns.*cue"):
        af.fit(table.drop(columns="cue"), Cued())
    with pytest.raises(af.InputError, match="cue, which is blank in rows 3"):
        af.fit(table.assign(cue=table["cue"].mask(table.index == 2)), Cued())


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent", [*SOURCES, Cued(), Conservative], ids=lambda agent: getattr(agent, "name", agent)
)
def test_sound_agents_pass_the_check(agent, tmp_path):
    passed = af.check_agent(example(agent, tmp_path) if isinstance(agent, str) else agent)
    assert any("neutral" in line for line in passed) == (agent in ("gambler", "alpha_maxmin"))


@pytest.mark.slow
@pytest.mark.parametrize("agent", all_agents())
def test_built_in_agents_pass_the_check(agent):
    assert len(af.check_agent(agent)) >= 3


AVERSION = 'params["aversion"][data["unit"]]'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('data["midpoint"]', 'data["middle"]', "asks for 'middle'.*midpoint"),
        (AVERSION, 'params["aversion"]', "index it"),
        (AVERSION, 'params["aversion"][0]', "order of people"),
        ('data["width"] / 2', '(data["width"] - data["width"].mean()) / 2', "other trials"),
        (AVERSION, f"pt.log({AVERSION})", "not finite"),
        pytest.param(
            AVERSION,
            f"pt.round({AVERSION})",
            "no answer changes smoothly with aversion",
            marks=pytest.mark.slow,
        ),
        (AVERSION, f"({AVERSION} + disconnected_grad({AVERSION}))", "gradient in aversion"),
        (AVERSION, f"(0.2 + {AVERSION})", "not neutral at aversion = 0"),
        ('"bias", "value', '"noise", "value', "'noise' is taken"),
        ('"bias", "value', '"aversion_sd", "value', "'aversion_sd' is taken"),
        ('"Normal(0, 0.5)")', '"Normal(0, 0.5)"), per_urn=True', "one distribution"),
        ("0.25*tanh(x)", "sqrt(x)", "bias: Unknown link"),
        ("class Gambler", "class Maxmin", "maxmin is a built-in agent"),
        ("def match", "def matching", "Gambler lacks match"),
        ("af.LotteryAgent", "af.Lottery", r"gambler.py, line \d+: AttributeError"),
    ],
)
def test_each_usual_mistake_is_named(old, new, message, tmp_path):
    imports = (
        "import pytensor.tensor as pt; from pytensor.gradient import disconnected_grad; import"
    )
    with pytest.raises(af.InputError, match=message), np.errstate(invalid="ignore"):
        af.check_agent(example("gambler", tmp_path, (old, new), ("import", imports)))


def test_answers_that_are_simulated_otherwise_than_they_are_scored(monkeypatch):
    class Unsteady(Conservative):
        signals = 1

        def prepare(self, rows, response, constants):
            data = super().prepare(rows, response, constants)
            return data | {"n": data["n"] * Unsteady.signals}

    def with_more_signals(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Unsteady, "signals", 2)
            return simulate_draw(*arguments)

    monkeypatch.setattr("ambiguity_fit.analysis.agent_check.simulate_draw", with_more_signals)
    with pytest.raises(af.InputError, match="simulated answers do not follow"):
        af.check_agent(Unsteady())


class Curved(af.LotteryAgent):
    attitude = af.Parameter("aversion", "0 is neutral", af.Population("tanh(x)", "Normal(0, 1)"))

    def prepare_masks(self, masks, constants):
        return {"square": ((masks["high"] - masks["low"]) ** 2).to_numpy()}

    def match(self, params, data):
        gain = params["gain"][data["unit"]] + 1 if "gain" in params else 1
        return data["midpoint"] - gain * params["aversion"][data["unit"]] * data["square"] / 2


def test_a_premium_is_reported_only_where_it_restates_the_attitude_alone():
    class Gained(Curved):
        gain = af.Parameter("gain", "of the curve", "Normal(0, 0.1)")

    class Late(Curved):
        def predict(self, params, data, response, constants):
            cost = params["aversion"][data["unit"]] * data["width"] * float(response == "choice")
            return super().predict(params, data, response, constants) - cost

    class Tired(type(all_agents()["robust-bandit"])):
        def predict(self, *given):
            return super().predict(*given) + 0.1

    def premium(agent, design=None, **truth):
        rows = af.simulate(agent, design, 2, truth=truth, seed=1).truth
        return rows.query("parameter == 'premium'")["value"].tolist()

    assert premium(Curved, "levy", aversion=0.5)[0] == pytest.approx(25 * 0.5**2)
    assert not premium(Gained, "levy") and not premium(Late, "levy") and not premium(Tired)


def test_arrays_by_mask_and_by_row_cannot_be_mixed_up():
    class InPredict(Curved):
        def predict(self, params, data, response, constants):
            return super().predict(params, data, response, constants) - data["square"]

    class InMatch(Curved):
        def prepare(self, rows, response, constants):
            return super().prepare(rows, response, constants) | {"top": rows["high"].to_numpy()}

        def match(self, params, data):
            return data["top"]

    with pytest.raises(af.InputError, match=r"^predict of in-predict, .* asks for 'square'"):
        af.simulate(InPredict)
    with pytest.raises(af.InputError, match=r"^match of in-match asks for 'top'"):
        af.simulate(InMatch)


def test_true_and_false_are_numbers_and_options_are_inherited():
    class Capped(af.Believer):
        columns, options = ("stress",), (af.Option("cap", "a cap", 0.5, (0, 1)),)

        def match(self, params, data):
            return data["midpoint"] - 0.1 * data["stress"]

    table = pd.DataFrame({"subject": "a", "p": 0.5, "stress": [True, False], "matching_p": 0.4})
    assert predictions(Capped, table).tolist() == pytest.approx([0.4, 0.5])
    assert {"cap", "margin"} < planned(table, Capped)[0].options.keys()


@pytest.mark.slow
def test_a_cluster_leaves_a_notebook_s_agent_as_it_was(tmp_path):
    code = """
import ambiguity_fit as af
from ambiguity_fit.studies.cluster import run_on_cluster
class Mine(af.LotteryAgent):
    def match(self, params, data):
        return SCALE
SCALE = 2
def work(_):
    return Mine().match(None, None)
if __name__ == "__main__":
    print(*run_on_cluster(work, [(1,)], None, None, 1, 1, True))
    SCALE = 4
    print(work(1))
"""
    assert python(code, tmp_path).split() == ["2", "4"]


def python(code, folder, *more_paths):
    paths = os.pathsep.join(map(str, more_paths))
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_saved_fit_is_read_with_no_agent_and_no_sampler(tmp_path):
    """The stored fit is of the manual's alpha-maxmin, which this new process has never seen."""
    code = f"""
import json, sys
sys.modules.update(pymc=None, nutpie=None)
import ambiguity_fit as af
fit = af.load({str(STORED)!r})
tables = {{k: getattr(fit, k)()["median"].tolist() for k in ("group", "subjects", "effects")}}
fit.slips(), fit.describe(), fit.findings(), af.methods(fit), fit.save("again.nc")
page = af.report(af.load("again.nc"), "page.html").read_text()
assert "needs the code of the fit" in page
try:
    af.regressors(fit)
except af.InputError as error:
    print(json.dumps(tables | {{"error": str(error)}}))
"""
    found = json.loads(python(code, tmp_path))
    assert "--agent FILE.py" in found.pop("error")
    assert found == json.loads((STORED / "tables.json").read_text("utf-8"))


def test_a_saved_fit_takes_its_own_agent_and_no_other(tmp_path):
    same = example("alpha_maxmin", tmp_path, ("lean += ", "# A comment.\n        lean += "))
    assert af.regressors(af.load(STORED))["matching_probability"].between(0, 1).all()
    example("alpha_maxmin", tmp_path, ('lean * data["width"] / 2', 'lean * data["width"] / 3'))
    for use in (af.regressors, af.predictive_check, af.check_design, af.Fit.to_arviz):
        with pytest.raises(af.InputError, match="has been changed since"):
            use(af.load(STORED))
    assert len(af.predictive_check(af.load(STORED, same)))


@pytest.mark.parametrize("name", ["trap.py", "trap", "trap:Trap"])
def test_a_model_file_cannot_bring_code(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("trap.py").write_text("open('ran', 'w')")
    Path("model.toml").write_text(f'agent = "{name}"')
    for model in ("model.toml", name):
        with pytest.raises(af.InputError, match=r"--agent FILE\.py"):
            af.Model.load(model)
    assert not Path("ran").exists()


@pytest.mark.slow
def test_a_plug_in_is_imported_only_when_it_is_used(tmp_path):
    (tmp_path / "my_lab.py").write_text(SOURCES["gambler"])
    (about := tmp_path / "my_lab-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: my-lab\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[ambiguity_fit.agents]\ngambler = my_lab:Gambler\n")
    code = """
import sys
from ambiguity_fit.cli.main import main
assert main(["models"]) == 0 and "my_lab" not in sys.modules
assert main(["simulate", "--model", "gambler", "--design", "levy", "--out", "out"]) == 0
"""
    assert "Other agents: gambler" in python(code, tmp_path, tmp_path)
    assert "bias" in set(pd.read_csv(tmp_path / "out" / "truth.csv")["parameter"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "design", "rival", "parameter", "cores"),
    [
        ("gambler", "levy", "maxmin", "bias", 1),
        ("alpha_maxmin", "both-colours", "maxmin", "alpha", 1),
        ("explorer", "bandit", "bayes-bandit", "curiosity", 2),
    ],
)
def test_every_command_works_for_the_examples(
    name, design, rival, parameter, cores, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path(f"{name}.py").write_text(SOURCES[name])

    def run(command):
        assert main([*command.split(), "--agent", f"{name}.py"]) == 0, command

    run(f"simulate --design {design} --subjects 12 --seed 1 --out study")
    run("fit study/trials.csv --seed 1 --out ours")
    run(f"fit study/trials.csv --model {rival} --seed 1 --out theirs")
    run("compare ours theirs --out comparison")
    for command in ("report ours", "check ours", "sensitivity ours", "regressors ours"):
        run(command)
    run("predict ours study/trials.csv")
    run("design check ours")
    size = f"--subjects 12 --replicates 2 --cores {cores}"
    run(f"recover --design {design} {size} --seed 1 --out recovery")
    assert af.Comparison.load("comparison").table["model"][0] == name.replace("_", "-")
    assert "plots are left out" not in Path("ours/report.html").read_text("utf-8")
    study = af.load_study("recovery")
    processes = {record["cost"]["process"] for record in study.results.records}
    assert (os.getpid() in processes) == (cores == 1)
    row = study.table.query("parameter == @parameter and scope == 'subject'").iloc[0]
    print(name, parameter, row[["correlation", "coverage"]].to_dict())
    assert row["correlation"] > 0.7 and row["coverage"] > 0.8


@pytest.mark.slow
def test_a_redefined_agent_is_compiled_again_and_its_study_is_not_resumed(tmp_path):
    first, again = (example("explorer", tmp_path) for _ in range(2))
    changed = example("explorer", tmp_path, ("- fatigue", "+ fatigue"))
    table = af.simulate(first, subjects=4, seed=1).trials.table

    def density(agent):
        compiled = compile_density(build_density(*planned(table, agent)))
        return compiled.evaluate(compiled.start[None] + 0.1)[0][0], SPENT["compilations"]

    (value, count), same, other = map(density, (first, again, changed))
    assert same == (value, count) and other[1] == count + 1 and abs(other[0] - value) > 1

    options = {"subjects": 4, "replicates": 1, "cores": 1, "draws": 20, "out": tmp_path / "study"}
    before = af.recover(first, seed=1, **options)
    assert af.recover(again, **options).results.records == before.results.records
    with pytest.raises(af.InputError, match="differs from this one in: the agent's code"):
        af.recover(changed, **options)
    with pytest.raises(af.InputError, match="the agent's code"):
        af.recover(replace(af.Model(first), agent=changed), **options)
