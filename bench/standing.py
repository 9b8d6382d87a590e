"""How a row stands against its peers."""

from dataclasses import dataclass

from bench.race import fastest
from bench.results import Record, Results
from bench.rows.row import Row

# The aim: so many times faster than the fastest exact peer, and than the fastest of any kind.
OVER_EXACT = 2
OVER_ANY = 1


@dataclass(frozen=True)
class Rival:
    name: str
    seconds: float
    ratio: float  # its time over Trivet's


@dataclass(frozen=True)
class Standing:
    row: Row
    record: Record
    exact: Rival
    inexact: Rival | None  # only if it is faster than the exact one

    @property
    def meets_aim(self) -> bool:
        is_fast = self.exact.ratio >= OVER_EXACT and (self.inexact or self.exact).ratio >= OVER_ANY
        return is_fast and "fault" not in self.record


def standing_of(row: Row, peers: dict[str, Record], record: Record) -> Standing | None:
    """None until both sides have been timed."""
    exact, best = fastest(peers, exact_only=True), fastest(peers, exact_only=False)
    if exact is None or best is None or "seconds" not in record:
        return None

    def rival(name: str) -> Rival:
        return Rival(name, peers[name]["seconds"], peers[name]["seconds"] / record["seconds"])

    return Standing(row, record, rival(exact), None if best == exact else rival(best))


def standings(rows: list[Row], peers: Results, trivet: Results) -> list[Standing]:
    """Under each row's first setting, the worst first."""
    found = (standing_of(row, peers[row.name], trivet[row.name].get(row.settings[0], {})) for row in rows)
    return sorted(filter(None, found), key=lambda standing: standing.exact.ratio)
