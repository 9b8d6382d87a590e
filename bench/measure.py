"""Times Trivet on one row, through the command or Python, and gives its outputs."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from bench import settings, workloads
from bench.checks import CHECKS
from bench.peers.peer import Values
from bench.rows.row import Row
from bench.timing import NotRunError, Timing, apart, best_of, peak_bytes

PIPELINES = Path(__file__).parent / "pipelines"
WARM_CALLS = ("python", "query")


def words_of(row: Row, inputs: dict[str, Path]) -> list[str]:
    """What follows `trivet` in the row's command."""
    if row.algorithm.endswith(".toml"):
        return ["run", str(PIPELINES / row.algorithm), *(f"--set={name}.path={path}" for name, path in inputs.items())]
    return [row.algorithm, *(f"--{name.replace('_', '-')}={value}" for name, value in (inputs | row.options).items())]


def seconds_in(record: dict[str, Any], via: str) -> float:
    if via in ("read", "write"):
        return record[f"{via}_seconds"]
    step = record["steps"][0]
    left_out = ("start", "transfer") if step["backend"] == "cuda" else ()
    return step["seconds"] - sum(step["phases"].get(phase, 0) for phase in left_out)


def through_command(trivet: Path, row: Row, inputs: dict[str, Path], setting: str) -> tuple[Timing, Values]:
    suffix = ".csv" if row.via in ("whole", "write") else ".npy"
    files = {name: name + (".mtx" if name == "matrix" else suffix) for name in CHECKS[row.algorithm].outputs}
    step = "last." if row.algorithm.endswith(".toml") else ""
    figures: Values = {}
    with tempfile.TemporaryDirectory() as folder:
        saves = [f"--save={step}{name}={file}" for name, file in files.items()]
        command = settings.launch(trivet, setting, [*words_of(row, inputs), *saves, "--json", "--out", folder])

        def run() -> Timing:
            began = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - began
            if done.returncode != 0:
                raise NotRunError(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")
            record = json.loads(done.stdout)
            figures.update(record["steps"][-1]["figures"])
            seconds = seconds if row.via == "whole" else seconds_in(record, row.via)
            return Timing(seconds, record["peak_bytes"], transfer_seconds=record["steps"][0]["phases"]["transfer"])

        timing = best_of(run, short_seconds=0)
        return timing, figures | {name: workloads.load(Path(folder, file)) for name, file in files.items()}


def parameter(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def as_saved(output: Any) -> Any:
    """A table comes as a dict of columns."""
    return np.column_stack(list(output.values())) if isinstance(output, dict) else output


def through_python(command: Path, row: Row, inputs: dict[str, Path]) -> tuple[Timing, Values]:
    """With the package in the command's build tree, if it has one."""
    sys.path.insert(0, str(command.parent.parent / "python"))
    import trivet

    function, check = getattr(trivet, row.algorithm.replace("-", "_")), CHECKS[row.algorithm]
    arguments = {name: workloads.load(path) for name, path in inputs.items()}
    arguments |= {name: parameter(value) for name, value in row.options.items()}
    arguments["outputs"] = check.outputs
    if row.via == "query":
        function = function.prepare(arguments.pop("points"))

    def run() -> Timing:
        began = time.perf_counter()
        function(**arguments)
        return Timing(time.perf_counter() - began, peak_bytes())

    result = function(**arguments)
    outputs = {name: as_saved(getattr(result, name)) for name in check.outputs} | dict(result.figures)
    return best_of(run), outputs


def time_trivet(trivet: Path, row: Row, inputs: dict[str, Path], setting: str) -> tuple[Timing, Values]:
    if setting == "python" or (setting == "auto" and row.via in WARM_CALLS):
        return apart(through_python, trivet, row, inputs)
    return through_command(trivet, row, inputs, setting)
