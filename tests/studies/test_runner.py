"""The runner, with a job that costs nothing."""

import json
from dataclasses import dataclass, field

import pytest

import ambiguity_fit as af
from ambiguity_fit.arguments import Running
from ambiguity_fit.studies.refitting import accounting, is_sound, replicate_table
from ambiguity_fit.studies.runner import run_study

pytestmark = pytest.mark.usefixtures("chosen_seeds")


@dataclass
class Toy:
    size: int = 1
    on_call: dict = field(default_factory=dict)
    calls: int = 0
    kind = "toy"
    n_conditions = 2

    def settings(self):
        return {"size": self.size, "conditions": ["a", "b"]}

    def run(self, condition, seed):
        self.calls += 1
        if isinstance(mishap := self.on_call.get(self.calls), BaseException):
            raise mishap
        return {"converged": mishap is None, "value": seed + condition}


def values(job, **running):
    results = run_study(job, Running(**{"replicates": 3, "cores": 1, "quiet": True} | running))
    return [record.get("value") for record in results.records]


def test_a_replicate_depends_only_on_the_seed_and_its_number():
    assert values(Toy(), seed=5, replicates=9)[:6] == values(Toy(), seed=5)
    assert not set(values(Toy(), seed=5)) & set(values(Toy(), seed=6))


def test_an_interrupted_study_resumes_with_its_own_seed(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        values(Toy(on_call={5: KeyboardInterrupt()}), out=tmp_path)
    job, seed = Toy(), json.loads((tmp_path / "study.json").read_text())["seed"]
    assert values(job, out=tmp_path) == values(Toy(), seed=seed)
    assert job.calls == 2


def test_asking_for_fewer_loses_nothing(tmp_path):
    values(Toy(), out=tmp_path)
    assert len(values(Toy(), out=tmp_path, replicates=1)) == 2
    job = Toy()
    assert len(values(job, out=tmp_path, replicates=4)) == 8
    assert job.calls == 2


@pytest.mark.parametrize(("job", "seed", "changed"), [(Toy(2), 1, "size"), (Toy(), 2, "seed")])
def test_other_settings_are_refused(job, seed, changed, tmp_path):
    values(Toy(), out=tmp_path, seed=1)
    with pytest.raises(af.InputError, match=f"differs from this one in: {changed}"):
        values(job, out=tmp_path, seed=seed)


def test_failures_are_counted_and_tried_again(tmp_path):
    running = Running(replicates=3, cores=1, quiet=True, out=tmp_path)
    results = run_study(Toy(on_call={2: af.SamplingError("stuck"), 3: "slow"}), running)
    table = replicate_table(results)
    assert table["status"].tolist()[:3] == ["converged", "failed", "not converged"]
    assert not is_sound(table)
    failed, unconverged = accounting(results)
    assert "1 of 6" in failed and "stuck" in failed and "1 of 6" in unconverged
    assert len(run_study(Toy(), running).finished) == 6
