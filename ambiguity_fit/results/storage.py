"""A fit as one netCDF file. docs/saved-files.md describes the format."""

import io
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr
from pydantic import TypeAdapter

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike, check_format
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.spec import Model
from ambiguity_fit.results.checks.convergence import Settings
from ambiguity_fit.results.checks.verdict import Checks
from ambiguity_fit.results.draws import for_arviz, with_labels
from ambiguity_fit.results.integrity import check_contents, check_heaps, checksum
from ambiguity_fit.results.migration import from_format_1, with_earlier_meanings, with_present_names
from ambiguity_fit.results.ridges import Key
from ambiguity_fit.results.summaries import Summaries, correlation_table
from ambiguity_fit.tasks.trials import Trials

FORMAT = {"format": "ambiguity-fit fit", "format_version": 3}
_TABLES = ("group", "subjects", "effects", "slips")


def fit_bytes(fit: Any) -> bytes:
    """Return a Fit's file. It is made in memory, because HDF5 crashes on a full disk."""
    tree, summaries = fit.trace.copy(), fit._summaries
    # Only an integer index is saved, because any other may hold people's names.
    trials = fit.shared_trials()
    is_count = pd.api.types.is_integer_dtype(trials.table.index)
    about = {"task": trials.task, "record": trials.record_json()}
    tree["trials"] = _packed(trials.table if is_count else trials.numbered, about)
    tables = summaries.group, summaries.subjects, summaries.effects, fit.slips()
    for name, table in zip(_TABLES, tables, strict=True):
        tree[name] = _packed(table, {})
    if fit.plan.correlation:
        tree["correlations"] = _packed(summaries.correlations, {})
    settings = {
        "versions": fit.versions,
        "model": fit.model.to_dict(),
        "plan": asdict(replace(fit.plan, code=None)),
        "settings": asdict(fit.settings),
        "checks": asdict(fit.checks),
        "ridges": [(key, list(partners.items())) for key, partners in fit.ridges.items()],
        "signature": fit._signature,
    }
    tree.attrs = FORMAT | {"seed": fit.seed} | {k: json.dumps(x) for k, x in settings.items()}
    tree.attrs["checksum"] = checksum(tree)
    memory = io.BytesIO()
    with h5netcdf.File(memory, "w") as file:  # to_netcdf would take half a second to import Dask
        for node in tree.subtree:
            store = xr.backends.H5NetCDFStore(file, node.path, mode="w")
            node.to_dataset(inherit=False).dump_to_store(store)
    return memory.getvalue()


def _packed(table: pd.DataFrame, attributes: dict[str, str]) -> xr.DataTree:
    """Parquet keeps any column name, type and missing value, which netCDF variables do not."""
    parquet = np.frombuffer(table.to_parquet(), dtype=np.uint8)
    return xr.DataTree(xr.Dataset({"parquet": ("byte", parquet)}, attrs=attributes))


def read_fit(path: PathLike, agent: Agent | None) -> tuple[Any, ...]:
    """Read the fields of a saved Fit, and close the file."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        check_heaps(Path(path))
        tree = xr.load_datatree(path, engine="h5netcdf")
        check_format(tree.attrs, FORMAT, path)
        return _unpack(tree, agent)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{path} is not a saved fit, or is damaged: {error}") from None


def _unpack(tree: xr.DataTree, agent: Agent | None) -> tuple[Any, ...]:
    def attribute(name: str, kind: Any) -> Any:
        return TypeAdapter(kind).validate_python(json.loads(tree.attrs[name]))

    def table(name: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(tree[name]["parquet"].to_numpy().tobytes()))

    model = Model.restore(attribute("model", dict), agent)
    check_contents(tree)
    trials = Trials.restore(
        tree["trials"].attrs["task"], table("trials"), tree["trials"].attrs["record"]
    )
    posterior, signature = tree["posterior"].to_dataset(), None
    version = tree.attrs["format_version"]
    planned = json.loads(
        tree.attrs["plan"], object_hook=with_present_names if version < 3 else None
    )
    if version == 1:
        plan, trials, summaries, slips = from_format_1(planned, trials, posterior)
    else:
        plan = replace(TypeAdapter(Plan).validate_python(planned), code=agent)
        trials = with_earlier_meanings(trials, plan) if version == 2 else trials
        signature = attribute("signature", Any)
        ridges = attribute("ridges", list[tuple[Key, list[tuple[Key, float]]]])
        group, subjects, effects, slips = map(table, _TABLES)
        pairs = table("correlations") if plan.correlation else correlation_table(plan, {})
        summaries = Summaries(group, subjects, effects, pairs, {key: dict(x) for key, x in ridges})
    statistics = for_arviz(tree["sample_stats"].to_dataset())
    groups = {"posterior": with_labels(plan, posterior), "sample_stats": statistics}
    run = attribute("settings", Settings), attribute("checks", Checks), attribute("versions", dict)
    return xr.DataTree.from_dict(groups), trials, model, plan, *run, summaries, slips, signature
