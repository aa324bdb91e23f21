from pathlib import Path

import pytest

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.model.description import spelt_out
from ambiguity_fit.model.spec import built_in_models
from ambiguity_fit.model.terms import priors

EXAMPLES = sorted((Path(__file__).parents[2] / "models").glob("*.toml"))


@pytest.mark.parametrize("source", [*all_agents(), *built_in_models(), *EXAMPLES], ids=str)
def test_round_trips_through_toml(source, tmp_path):
    for model in (af.Model.load(source), spelt_out(af.Model.load(source))):
        model.save(tmp_path / "model.toml")
        assert af.Model.load(tmp_path / "model.toml") == model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('agent = "rue"', "Did you mean 'reu'"),
        ("[fixed]\nrho = 1", "must begin with its agent"),
        ('agent = "reu"\n[prior]\nphi = 1', "Did you mean 'priors'"),
        ('agent = "reu"\n[priors]\nphii = { sd = 1 }', "Did you mean 'phi'"),
        ('agent = "reu"\n[priors]\nphi = { mu = "Nromal(0, 1)" }', "Did you mean 'Normal'"),
        ('agent = "reu"\n[priors]\nphi = { mean = 0 }', "Unknown key 'mean'"),
        ('agent = "reu"\n[priors]\nphi = "Normal(0, 1)"', "say what the prior is for"),
        ('agent = "reu"\n[priors]\nphi = { mu = "Normal(0, -1)" }', "positive sigma"),
        ('agent = "reu"\n[priors]\nphi = { mu = "Normal(0,5, 1)" }', "points for decimals"),
        ('agent = "reu"\n[priors]\nphi = { sd = "Normal(0, 1)" }', "sd must be positive"),
        ('agent = "reu"\n[priors]\nphi = { mu = "print(1)" }', "Unknown distribution"),
        ('agent = "reu"\n[priors]\nrho = { link = "x" }', "rho must be above 0"),
        ('agent = "reu"\n[priors]\nlapse = "Normal(0, 1)"', "between 0 and 1"),
        ('agent = "reu"\n[options]\nmargins = 0', "Did you mean 'margin'"),
        ('agent = "reu"\n[options]\nmargin = 1', "from 0 to 0.25"),
        ('agent = "reu"\n[options]\ncensored = "no"', "unquoted"),
        ('agent = "reu"\n[fixed]\nbelief_mean = 50', "between 0 and 1"),
        ('agent = "reu"\n[fixed]\nphi = { A = 1 }', "belongs to people"),
        ('agent = "reu"\n[fixed]\nrho = nan', "unquoted number"),
        ('agent = "reu"\nestimate = ["rho"]\n[fixed]\nrho = 1', "cannot also be estimated"),
        ('agent = "reu"\nestimate = ["belief_a", "belief_mean"]', "Estimate either"),
        ('agent = "maxmin"\n[fixed]\nphi = 1', "Unknown parameter of maxmin"),
    ],
)
def test_a_wrong_file_names_itself_and_the_cause(text, message, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(af.InputError, match=message) as caught:
        af.Model.load(path)
    assert "mine.toml" in str(caught.value)


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(af.InputError, match="Did you mean 'reu-published'"):
        af.Model.load("reu_published")


@pytest.mark.parametrize("family", priors._FAMILIES)
def test_each_family_s_support_is_scipy_s(family):
    numbers = ", ".join(["3", "4", "5"][: len(priors._FAMILIES[family][0])])
    for floor in ["", "0.02+"] if family == "LogNormal" else [""]:
        text = f"{floor}{family}({numbers})"
        assert priors.support(text) == priors.parse_prior(text).scipy.support()
