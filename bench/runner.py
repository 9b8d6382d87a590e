"""Measures rows, and keeps what it finds."""

import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse

from bench import workloads
from bench.checks import CHECKS
from bench.checks.case import Case
from bench.measure import time_trivet
from bench.peers.peer import Values
from bench.race import race
from bench.results import Record, Results
from bench.rows.row import Row
from bench.timing import NotRunError


def digest(outputs: Values, answers: list[list[float]]) -> int:
    total = zlib.crc32(repr(answers).encode())
    for _, value in sorted(outputs.items()):
        parts = (value.tocsr().data, value.tocsr().indices) if scipy.sparse.issparse(value) else (value,)
        for part in map(np.ascontiguousarray, parts):
            total = zlib.crc32((part.astype(float) if part.dtype.kind == "i" else part).data, total)
    return total


def log(row: Row, records: dict[str, Record]) -> None:
    parts = (f"{name} {record.get('fault') or format(record['seconds'], '.3g')}" for name, record in records.items())
    print(f"{row.name}: {'; '.join(parts)}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Runner:
    data: Path
    command: Path
    peers: Results
    trivet: Results

    def time_peers(self, row: Row, patience: float, again: bool) -> None:
        known = self.peers[row.name]
        records = race(row, row.inputs(self.data), known, patience, again)
        if records != known:
            self.peers[row.name] = records
            log(row, records)

    def time_trivet(self, row: Row, resume: bool, rounds: int) -> None:
        """The settings take turns, so that a slow spell of the machine falls on all. A fault is never replaced."""
        known = self.trivet[row.name]
        records: dict[str, Record] = {}
        for setting in rounds * [setting for setting in row.settings if not (resume and setting in known)]:
            record = self.checked_run(row, setting, [*known.values(), *records.values()])
            both = (record, records.get(setting, record))
            records[setting] = min(both, key=lambda each: 0 if "fault" in each else each["seconds"])
        if len({record.get("digest") for record in records.values()} - {None}) > 1 and row.algorithm != "eigen":
            records[row.settings[-1]].setdefault("fault", "the answers differ between settings")
        if records:
            self.trivet[row.name] = known | records
            log(row, records)

    def checked_run(self, row: Row, setting: str, earlier: list[Record]) -> Record:
        """An answer that has been found right is not checked again."""
        inputs = row.inputs(self.data)
        try:
            timing, outputs = time_trivet(self.command, row, inputs, setting)
        except NotRunError as error:
            return {"fault": str(error)}
        answers = [record["answer"] for record in self.peers[row.name].values() if record.get("answer")]
        record: Record = {
            "seconds": timing.seconds,
            "peak_bytes": timing.peak_bytes,
            "digest": digest(outputs, answers),
        }
        arrays = [path.stat().st_size for path in inputs.values() if path.suffix == ".npy"]
        if timing.transfer_seconds and arrays:
            record["transfer_rate"] = sum(arrays) / timing.transfer_seconds
        if all(other.get("digest") != record["digest"] or "fault" in other for other in earlier):
            case = Case({name: workloads.load(path) for name, path in inputs.items()}, row.options, outputs, answers)
            if fault := next(CHECKS[row.algorithm].faults(case), None):
                record["fault"] = fault
        return record
