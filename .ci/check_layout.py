#!/usr/bin/env python3
"""Checks that includes point one way, and that no folder holds too much. docs/developing.md gives the layout."""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# The layers of each tree, lowest first. A folder that is not named, such as a front end or an algorithm, lies above
# them all and beside the others of its kind.
LAYERS = {
    "core": ["base", "data", "formats", "plugin", "pipeline", "binding", "run", "output", "report", "verify"],
    "plugins": ["lib/base", "lib/distance", "lib/sketch", "lib/search", "lib/hierarchy", "lib/linalg"],
}
# A unit is a header with its source. More than this no longer read as one list.
MOST_UNITS = 15
SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
INCLUDE = re.compile(r'^#include ["<]((?:core|plugins|tests)/[^">]+)', re.MULTILINE)


def height(file: Path) -> int:
    tree = file.parts[0]
    layers = LAYERS.get(tree, [])
    return next((i for i, layer in enumerate(layers) if file.is_relative_to(f"{tree}/{layer}")), len(layers))


def may_include(file: Path, header: Path) -> bool:
    if file.parts[0] == "tests":
        return True
    if file.is_relative_to("sdk/examples"):
        return header.parts[0] == "plugins"
    if file.parts[0] != header.parts[0]:
        return False
    if height(header) < len(LAYERS[header.parts[0]]):
        return height(header) <= height(file)
    return file.parts[1] == header.parts[1] != "lib"


def faults(root: Path) -> Iterator[str]:
    units: dict[Path, set[str]] = defaultdict(set)
    included: dict[Path, dict[Path, str]] = defaultdict(dict)  # by folder: each other folder, with an example
    for tree in ("sdk", "core", "plugins", "tests"):
        for file in sorted(path.relative_to(root) for path in (root / tree).rglob("*") if path.suffix in SUFFIXES):
            units[file.parent].add(file.stem)
            for header in map(Path, INCLUDE.findall((root / file).read_text())):
                if not may_include(file, header):
                    yield f"{file} includes {header}, which does not lie below it"
                elif header.parent != file.parent:
                    included[file.parent][header.parent] = f"{file} includes {header}"
    for folder, names in units.items():
        if len(names) > MOST_UNITS:
            yield f"{folder} holds {len(names)} units, and {MOST_UNITS} is the most"
    while True:
        try:
            graphlib.TopologicalSorter(included).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1]
            steps = [included[above].pop(below) for below, above in itertools.pairwise(cycle)]
            yield "a cycle of folders: " + "; ".join(steps)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or 0)
