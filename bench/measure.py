"""Runs Trivet and the peers, each in a process of its own, and keeps the best of a few runs."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MOST_RUNS = 3
# Runs are repeated only within this time: a long one varies little.
REPEAT_SECONDS = 4


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    answer: list[float]  # a peer's


class NotRunError(Exception):
    """A program failed; the text is the last line that it printed."""


def json_of(command: list[str]) -> dict:
    # These two pin an old OpenBLAS to slow kernels on some machines; the peers bring a current one.
    pins = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    environment = {name: value for name, value in os.environ.items() if name not in pins}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode != 0:
        raise NotRunError(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")
    return json.loads(done.stdout)


def best_of(run: Callable[[], Timing]) -> Timing:
    timings = [run()]
    while len(timings) < MOST_RUNS and sum(timing.seconds for timing in timings) < REPEAT_SECONDS:
        timings.append(run())
    return min(timings, key=lambda timing: timing.seconds)


def time_peer(peer: str, inputs: dict[str, str], options: dict[str, str]) -> Timing:
    command = [sys.executable, "-m", "bench.peers", peer, json.dumps(inputs), json.dumps(options)]
    return best_of(lambda: Timing(**json_of(command)))


def time_trivet(
    trivet: Path, algorithm: str, flags: dict[str, str], outputs: list[str], folder: Path
) -> tuple[Timing, dict[str, np.ndarray]]:
    """The step's time, without a GPU's start and transfers, and the named outputs."""
    command = [str(trivet), algorithm, "--json", "--out", str(folder)]
    for name, value in flags.items():
        command += [f"--{name}", value]
    for name in outputs:
        command += ["--save", f"{name}={name}.npy"]

    def run() -> Timing:
        record = json_of(command)
        step = record["steps"][0]
        apart = ("start", "transfer") if step["backend"] == "cuda" else ()
        return Timing(step["seconds"] - sum(step["phases"].get(phase, 0) for phase in apart), record["peak_bytes"], [])

    return best_of(run), {name: np.load(folder / f"{name}.npy") for name in outputs}
