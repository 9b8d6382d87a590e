"""Times Trivet beside its peers, checks every answer, and writes the figures into docs/performance.md."""

import argparse
import dataclasses
import multiprocessing
import sys
import time
from pathlib import Path

from bench import limits, page, peers, settings, tables
from bench.results import Results
from bench.rows import SECTIONS
from bench.rows.row import Row
from bench.runner import Runner

STAGES = ("make", "peers", "trivet", "limits", "show", "publish")
OUT_OF_TIME = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help=f"sections ({', '.join(SECTIONS)}), or text in a row's name; default: all but gpu")
    add("--stages", default="make,peers,trivet,show", help=f"of {','.join(STAGES)}; default: %(default)s")
    add("--settings", help="instead of each row's own, such as serial,cuda,ranks,python")
    add("--avx2", action="store_true", help="switch AVX-512 off, and keep these times apart")
    add("--seed", type=int, help="make other inputs of the same kinds")
    add("--again", action="store_true", help="run the fastest peers again, and keep their best times")
    add("--resume", action="store_true", help="keep Trivet's times, and measure only what has none")
    add("--rounds", type=int, default=1, help="measure Trivet's side this often, and keep its best times")
    add("--for", dest="seconds", type=float, default=float("inf"), help="begin no row after this many seconds")
    add("--patience", type=float, default=300, help="seconds after which a peer is stopped; default: %(default)s")
    add("--data", type=Path, default=Path("build/bench/data"), help="inputs and peers' times; default: %(default)s")
    add("--results", type=Path, help="the folder of Trivet's times; default: the data folder")
    add("--trivet", type=Path, default=Path("build/release/bin/trivet"), help="default: %(default)s")
    arguments = parser.parse_args()
    arguments.stages = arguments.stages.split(",")
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"there is no stage {unknown.pop()}")
    arguments.data = arguments.data.resolve()
    arguments.results = arguments.results or arguments.data
    return arguments


def chosen_sections(arguments: argparse.Namespace) -> dict[str, list[Row]]:
    def is_chosen(section: str, row: Row) -> bool:
        if section == "gpu":
            return section in arguments.words
        return not arguments.words or any(word == section or word in row.name for word in arguments.words)

    def adjusted(row: Row) -> Row:
        return dataclasses.replace(
            row,
            seed=row.seed if arguments.seed is None else arguments.seed,
            settings=tuple(arguments.settings.split(",")) if arguments.settings else row.settings,
            beside=tuple(map(adjusted, row.beside)),
        )

    return {section: [adjusted(row) for row in rows if is_chosen(section, row)] for section, rows in SECTIONS.items()}


def measure(rows: list[Row], runner: Runner, arguments: argparse.Namespace) -> bool:
    """Each row's peers and Trivet run one after the other. Says whether it came to the end."""
    began = time.monotonic()
    multiprocessing.set_forkserver_preload(peers.COMMON_PACKAGES if "peers" in arguments.stages else ["bench.measure"])
    for row in rows:
        if time.monotonic() - began > arguments.seconds:
            return False
        if "make" in arguments.stages:
            row.inputs(arguments.data)
        if "peers" in arguments.stages:
            runner.time_peers(row, arguments.patience, arguments.again)
        if "trivet" in arguments.stages:
            runner.time_trivet(row, arguments.resume, arguments.rounds)
    return True


def main() -> int:
    arguments = parse_arguments()
    for folder in (arguments.data, arguments.results):
        folder.mkdir(parents=True, exist_ok=True)
    settings.prepare_environment(arguments.avx2)
    sections = chosen_sections(arguments)
    rows = list(dict.fromkeys(each for rows in sections.values() for row in rows for each in (*row.beside, row)))
    ending = "-avx2.json" if arguments.avx2 else ".json"
    runner = Runner(
        arguments.data,
        arguments.trivet,
        Results(arguments.data / f"peers{ending}"),
        Results(arguments.results / f"trivet{ending}"),
    )
    if not measure(rows, runner, arguments):
        print("Out of time; --resume goes on from here.", file=sys.stderr)
        return OUT_OF_TIME
    if "limits" in arguments.stages:
        limits.measure(arguments.results)
    if "show" in arguments.stages:
        print(*tables.of_sections(sections, runner.peers, runner.trivet).values(), sep="\n\n")
    if "publish" in arguments.stages:
        page.publish(arguments.data, arguments.results)
    return int(any("fault" in record for row in rows for record in runner.trivet[row.name].values()))


if __name__ == "__main__":
    sys.exit(main())
