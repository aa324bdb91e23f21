"""One study on a cluster of separate processes, and with its workers or itself killed."""

import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.studies.cluster import run_on_cluster

pytestmark = pytest.mark.slow

PROGRAMS = Path(sys.executable).parent
STUDY = [
    "recover",
    "--replicates",
    "6",
    "--seed",
    "4",
    "--draws",
    "100",
    "--tune",
    "200",
    "--chains",
    "2",
]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    out = tmp_path_factory.mktemp("serial")
    main([*STUDY, "--cores", "1", "--out", str(out)])
    return (out / "recovery.csv").read_text()


@pytest.fixture
def start(tmp_path):
    """Start a program in a folder of its own, and kill it with its children after the test."""
    with ExitStack() as stack:

        def start(folder, program, *arguments):
            (tmp_path / folder).mkdir(exist_ok=True)
            command = [PROGRAMS / program, *map(str, arguments)]
            process = psutil.Popen(command, cwd=tmp_path / folder, stdout=subprocess.DEVNULL)
            stack.callback(kill, process)
            return process

        yield start


def kill(process):
    if process.poll() is None:
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def wait_for(found):
    deadline = time.monotonic() + 600
    while not found():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def finished(out):
    return list((out / "replicates").glob("*.json"))


def test_a_remote_cluster_gives_the_serial_table_even_if_a_worker_is_killed(
    serial, start, tmp_path
):
    card = tmp_path / "scheduler" / "address.json"
    start("scheduler", "dask", "scheduler", "--port", 0, *LOOPBACK, "--scheduler-file", card)
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    workers = [
        start(name, "dask", "worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK)
        for name in ("one", "two")
    ]
    for name in ("whole", "killed"):
        study = start(name, "ambiguity-fit", *STUDY, "--scheduler", address, "--out", "out")
        out = tmp_path / name / "out"
        if name == "killed":
            wait_for(lambda out=out: finished(out))
            kill(workers[0])
            assert len(finished(out)) < 6
        assert study.wait(timeout=600) in (0, 3)
        assert (out / "recovery.csv").read_text() == serial
    costs = [
        json.loads(path.read_text())["cost"] for path in tmp_path.glob("*/out/replicates/*.json")
    ]
    assert {cost["process"] for cost in costs} == {worker.pid for worker in workers}
    assert sum(cost["compilations"] for cost in costs) == 2


def test_a_killed_local_study_resumes_to_the_serial_table(serial, start, tmp_path):
    out = tmp_path / "out"
    study = start("local", "ambiguity-fit", *STUDY, "--cores", 2, "--out", out)
    wait_for(lambda: finished(out))
    family = [study, *study.children(recursive=True)]
    listening = [own for each in family for own in each.net_connections() if own.status == "LISTEN"]
    kill(study)
    assert {own.laddr.ip for own in listening} == {"127.0.0.1"}
    before = {path: path.stat().st_mtime_ns for path in finished(out)}
    assert 0 < len(before) < 6
    main([*STUDY, "--cores", "1", "--out", str(out)])
    assert (out / "recovery.csv").read_text() == serial
    assert all(path.stat().st_mtime_ns == written for path, written in before.items())


def quick(number):
    time.sleep(0.3)
    return number


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "security": True}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tls", **options
    ) as own:
        yield own


def test_a_secured_cluster_or_its_client_runs_a_study_and_stays_open(cluster):
    short = {"replicates": 1, "seed": 4, "draws": 20, "tune": 60, "chains": 2, "quiet": True}
    expected = af.recover(**short, cores=1).table
    with Client(cluster, set_as_default=False) as client:
        for given in (cluster, client):
            pd.testing.assert_frame_equal(af.recover(**short, scheduler=given).table, expected)
        assert client.submit(quick, 1).result() == 1


def test_a_study_whose_workers_have_gone_says_so_and_ends(cluster, capsys):
    results = run_on_cluster(quick, [(n,) for n in range(50)], quick, cluster, 1, 0.1, False)
    next(results)
    cluster.scale(0)
    with pytest.raises(af.AmbiguityFitError, match=r"no workers for 0.1 minutes.*resumes"):
        list(results)
    assert "The cluster has no workers. Waiting" in capsys.readouterr().err


def test_a_study_goes_on_when_a_worker_comes_back(cluster):
    results = run_on_cluster(quick, [(n,) for n in range(8)], quick, cluster, 1, 5, True)
    found = [next(results)]
    cluster.scale(0)
    wait_for(lambda: not cluster.scheduler.workers)
    threading.Timer(3, cluster.scale, [1]).start()
    assert sorted([*found, *results]) == list(range(8))


def test_waiting_for_a_result_does_not_keep_asking_the_scheduler(monkeypatch):
    asked, nthreads = [], Client.nthreads
    monkeypatch.setattr(Client, "nthreads", lambda client: asked.append(1) or nthreads(client))
    assert list(run_on_cluster(time.sleep, [(3,)], None, None, 1, 1, True)) == [None]
    assert len(asked) < 10
