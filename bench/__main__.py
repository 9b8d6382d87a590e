"""Makes the workloads, runs Trivet and each peer side by side, checks the answers, and prints a table."""

import argparse
import dataclasses
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench import workloads
from bench.checks import CHECKS, Case
from bench.measure import NotRunError, Timing, time_peer, time_trivet
from bench.rows import ROWS, Row


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose name holds one of these")
    parser.add_argument("--backends", default="openmp,tbb", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="makes other inputs of the same kinds")
    parser.add_argument("--peers", choices=["run", "reuse", "skip"], default="run", help="reuse: keep earlier times")
    parser.add_argument("--data", type=Path, default=Path("build/bench/data"), help="default: %(default)s")
    parser.add_argument("--trivet", type=Path, default=Path("build/release/bin/trivet"))
    return parser.parse_args()


def make_inputs(row: Row, folder: Path, seed: int) -> dict[str, str]:
    main = workloads.made(folder, row.workload, seed)
    inputs = {"matrix" if main.suffix == ".mtx" else "points": main}
    if row.queries is not None:
        inputs["queries"] = workloads.made(folder, row.queries, seed + 1)
    if row.algorithm == "silhouette":
        inputs["labels"] = workloads.made_labels(main)
    return {name: str(path) for name, path in inputs.items()}


def peer_timing(row: Row, inputs: dict[str, str], arguments: argparse.Namespace) -> Timing | None:
    if row.peer is None or arguments.peers == "skip":
        return None
    kept = arguments.data / f"{row.name} seed={arguments.seed}.json"
    if arguments.peers == "run" or not kept.exists():
        try:
            kept.write_text(json.dumps(dataclasses.asdict(time_peer(row.peer, inputs, row.options))))
        except NotRunError as error:
            print(f"{row.peer} did not run: {error}", file=sys.stderr)
            return None
    return Timing(**json.loads(kept.read_text()))


def describe(timing: Timing | None) -> str:
    return "not run" if timing is None else f"{timing.seconds:.3g} s, {timing.peak_bytes / 1e6:.0f} MB"


def measure(row: Row, arguments: argparse.Namespace) -> bool:
    """Prints the row's line, and says whether every answer was right."""
    inputs = make_inputs(row, arguments.data, arguments.seed)
    peer = peer_timing(row, inputs, arguments)
    check, wanted = CHECKS[row.algorithm]
    cells, faults = [row.name, f"{row.peer}: {describe(peer)}" if row.peer else "none"], []
    checked: dict[str, np.ndarray] = {}
    for backend in arguments.backends.split(","):
        try:
            with tempfile.TemporaryDirectory() as folder:
                flags = inputs | row.options | {"backend": backend}
                timing, outputs = time_trivet(arguments.trivet, row.algorithm, flags, wanted, Path(folder))
        except NotRunError as error:
            cells += ["failed", ""]
            faults.append(f"{backend}: {error}")
            continue
        cells += [describe(timing), f"{peer.seconds / timing.seconds:.1f}" if peer else ""]
        if not checked or not all(np.array_equal(outputs[name], checked[name]) for name in wanted):
            if checked and row.algorithm != "eigen":
                faults.append(f"{backend} differs from the backend before it")
            faults += check(Case(inputs, row.options, outputs, peer.answer if peer else None))
            checked = outputs
    print_line([*cells, str(row.target or ""), faults[0] if faults else "right"])
    return not faults


def print_line(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    arguments = parse_arguments()
    arguments.data.mkdir(parents=True, exist_ok=True)
    per_backend = [title for backend in arguments.backends.split(",") for title in (backend, "Times faster")]
    header = ["Work", "Peer", *per_backend, "Target", "Answer"]
    print_line(header)
    print_line(["---"] * len(header))
    rows = [row for row in ROWS if not arguments.words or any(word in row.name for word in arguments.words)]
    wrong = [row for row in rows if not measure(row, arguments)]
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
