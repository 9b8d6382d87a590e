"""Times a row's candidate peers, and stops each that cannot be the fastest."""

import dataclasses
import tempfile
from pathlib import Path

from bench import peers
from bench.results import Record
from bench.rows.row import Row
from bench.timing import NotRunError, apart


def fastest(records: dict[str, Record], exact_only: bool) -> str | None:
    timed = [name for name in records if "seconds" in records[name] and (peers.is_exact(name) or not exact_only)]
    return min(timed, key=lambda name: records[name]["seconds"], default=None)


def race(
    row: Row, inputs: dict[str, Path], known: dict[str, Record], patience: float, again: bool
) -> dict[str, Record]:
    """Adds the candidates that are not yet `known`. `again` lets the fastest try to better their times."""
    records = dict(known)
    winners = {fastest(known, exact_only) for exact_only in (True, False)} if again else set()
    for name in sorted(row.peers.split(), key=peers.is_exact, reverse=True):
        if name in known and name not in winners:
            continue
        rival = fastest(records, exact_only=peers.is_exact(name))
        to_beat = min(patience, records[rival]["seconds"]) if rival else patience
        try:
            with tempfile.TemporaryDirectory() as folder:
                timing = apart(peers.time_peer, row, name, inputs, Path(folder), to_beat)
            if name not in known or timing.seconds < known[name]["seconds"]:
                records[name] = dataclasses.asdict(timing)
        except NotRunError as error:
            records.setdefault(name, {"fault": str(error)})
    return records
