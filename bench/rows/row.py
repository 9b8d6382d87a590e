"""One thing that is measured."""

from dataclasses import dataclass
from pathlib import Path

from bench import workloads

INPUTS = ("points", "queries", "labels", "weights", "distances", "tree", "matrix", "mass", "adjacency")
INPUTS_OF_SCORE = ("predicted", "truth")
FIRST_INPUT = {"eigen": "matrix", "cut": "tree", "score": "predicted"}


@dataclass(frozen=True)
class Row:
    """`work` is "ALGORITHM WORKLOAD NAME=VALUE...", or "PIPELINE.toml ..." for a file in bench/pipelines.

    An input that begins with + is a form of the first; `queries=N` are N more rows of its kind.
    `via` says what is timed:

    step     the step's own seconds, as the command reports them
    python   a warm call of the Python function
    query    the same, on an index that is already built
    whole    the command's process, from start to exit
    read     the command's reading of its inputs
    write    the command's writing of its outputs as text
    """

    work: str
    peers: str = ""  # candidates, the likeliest first; see bench.peers
    via: str = "step"
    settings: tuple[str, ...] = ("auto",)  # see bench.settings
    seed: int = 7
    target: float | None = None  # the least ratio to the fastest peer, the most to `beside`, or a GPU's seconds
    beside: tuple["Row", ...] = ()  # rows of Trivet's own, whose times are added up and compared with this one's

    @property
    def name(self) -> str:
        return f"{self.work} via={self.via} seed={self.seed}"

    @property
    def algorithm(self) -> str:
        return self.work.split()[0]

    @property
    def words(self) -> dict[str, str]:
        pairs = [word.rpartition("=") for word in self.work.split()[1:]]
        return {name or FIRST_INPUT.get(self.algorithm, "points"): value for name, _, value in pairs}

    @property
    def options(self) -> dict[str, str]:
        return {name: value for name, value in self.words.items() if name not in INPUTS + INPUTS_OF_SCORE}

    def inputs(self, folder: Path) -> dict[str, Path]:
        """Makes those that are missing."""
        requests = {name: value for name, value in self.words.items() if name not in self.options}
        first = next(iter(requests.values()))
        paths = {}
        for name, request in requests.items():
            if request.startswith("+"):
                request = first.removesuffix("+square").removesuffix("+condensed").removesuffix("+csv") + request
            elif request.isdigit():
                kind, _, size = first.partition(":")
                request = f"{kind}:{request}{size.lstrip('0123456789')}"
            paths[name] = workloads.made(folder, request, self.seed + (name == "queries"))
        return paths
