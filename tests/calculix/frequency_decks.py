"""Solves CalculiX's `*FREQUENCY` examples from their exported matrices, with the defaults of `trivet eigen`.

    python tests/calculix/frequency_decks.py FOLDER [DECK...] [--trivet COMMAND]

It needs Debian's calculix-ccx and calculix-ccx-test, NumPy and SciPy. Each deck without cyclic symmetry, and
each of four models with linear shells, beams and bricks, is exported into FOLDER once. A deck passes if its
values are those that CalculiX prints. Where they are not, they must be those of a dense solve of the export.
"""

import argparse
import gzip
import itertools
import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.linalg
import scipy.sparse

EXAMPLES = Path("/usr/share/doc/calculix-ccx-test/examples/test")
FREQUENCY = re.compile(r"^\*FREQUENCY.*\n\s*(\d+)", re.IGNORECASE | re.MULTILINE)
END_STEP = re.compile(r"^\*END ?STEP.*", re.IGNORECASE | re.MULTILINE)
# CalculiX prints seven digits, and the tolerance is 1e-6.
SHARE = 2e-6
# It exports entries with 14 digits, which moves a value by up to this share of |x|'|K||x|.
EXPORT_SHARE = 5e-14


def text_of(path: Path) -> str:
    packed = path.with_name(path.name + ".gz")
    return (gzip.decompress(packed.read_bytes()) if packed.exists() else path.read_bytes()).decode("latin-1")


def example_decks() -> dict[str, str]:
    names = sorted(path.name.partition(".")[0] for path in EXAMPLES.glob("*.inp*"))
    decks = {name: text_of(EXAMPLES / f"{name}.inp") for name in names}
    return {name: deck for name, deck in decks.items() if FREQUENCY.search(deck) and "*CYCLIC" not in deck.upper()}


def cantilever(element: str, cells: tuple[int, int, int], section: str) -> str:
    """A steel strip of 1 x 0.2 x 0.02 m that is clamped at x = 0, with so many elements along each side."""
    points = list(itertools.product(*(range(count + 1) for count in cells)))
    number = {point: place + 1 for place, point in enumerate(points)}
    face = [(0, 0), (1, 0), (1, 1), (0, 1)][: 4 if cells[1] else 2]
    corners = [(x, y, z) for z in range(2 if cells[2] else 1) for x, y in face]
    lines = ["*NODE,NSET=NALL"]
    for point in points:
        place = (side * index / max(count, 1) for side, index, count in zip((1, 0.2, 0.02), point, cells, strict=True))
        lines.append(f"{number[point]}," + ",".join(f"{coordinate:.9g}" for coordinate in place))
    lines.append(f"*ELEMENT,TYPE={element},ELSET=EALL")
    for place, (x, y, z) in enumerate(itertools.product(*(range(max(count, 1)) for count in cells))):
        lines.append(f"{place + 1}," + ",".join(str(number[x + a, y + b, z + c]) for a, b, c in corners))
    lines += ["*BOUNDARY", *(f"{number[point]},1,{3 if cells[2] else 6}" for point in points if point[0] == 0)]
    lines += ["*MATERIAL,NAME=STEEL", "*ELASTIC", "2.1e11,0.3", "*DENSITY", "7800", section]
    return "\n".join([*lines, "*STEP", "*FREQUENCY", "10", "*END STEP", ""])


def own_decks() -> dict[str, str]:
    of_steel = "SECTION,ELSET=EALL,MATERIAL=STEEL"
    return {
        "own_S4": cantilever("S4", (20, 4, 0), f"*SHELL {of_steel}\n0.02"),
        "own_S4R": cantilever("S4R", (20, 4, 0), f"*SHELL {of_steel}\n0.02"),
        "own_B31": cantilever("B31", (40, 0, 0), f"*BEAM {of_steel},SECTION=RECT\n0.02,0.03\n0,0,1"),
        "own_C3D8I": cantilever("C3D8I", (20, 4, 1), f"*SOLID {of_steel}"),
    }


def printed_values(listing: str) -> list[float]:
    """The first table of values in a `.dat` file."""
    values: list[float] = []
    for line in listing.partition("E I G E N V A L U E   O U T P U T")[2].splitlines():
        if row := re.match(r"\s*\d+\s+(\S+E\S+)", line):
            values.append(float(row[1]))
        elif values:
            break
    return values


def run_calculix(stem: Path, deck: str) -> None:
    stem.with_suffix(".inp").write_text(deck, encoding="latin-1")
    subprocess.run(["ccx", stem.name], cwd=stem.parent, capture_output=True, check=False)


def export(stem: Path, deck: str) -> None:
    """Writes the matrices of the deck's first `*FREQUENCY` step, and its k and values as JSON."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    step = FREQUENCY.search(deck)
    end = END_STEP.search(deck, step.end()) if step else None
    assert step and end
    if stem.name.startswith("own_"):
        run_calculix(stem, deck)
    listing = stem.with_suffix(".dat") if stem.name.startswith("own_") else EXAMPLES / f"{stem.name}.dat.ref"
    reference = {"k": int(step[1]), "printed": printed_values(text_of(listing))}
    request = "*FREQUENCY,SOLVER=MATRIXSTORAGE\n" + step[1]
    run_calculix(stem, deck[: step.start()] + request + deck[step.end() : end.end()] + "\n")
    stem.with_suffix(".json").write_text(json.dumps(reference))


def read_matrix(path: Path) -> scipy.sparse.csr_array:
    rows, columns, values = np.loadtxt(path, ndmin=2).T
    upper = scipy.sparse.csr_array((values, (rows.astype(int) - 1, columns.astype(int) - 1)))
    return upper + scipy.sparse.triu(upper, 1).T


def dense_values(stem: Path, k: int, below: float) -> np.ndarray:
    """From M x = (K - below M) x / (value - below), which allows a singular M. It fails if a value is below `below`."""
    stiffness, mass = (read_matrix(stem.with_suffix(suffix)).toarray() for suffix in (".sti", ".mas"))
    stiffness -= below * mass
    last = len(mass) - 1
    inverses = scipy.linalg.eigh(mass, stiffness, eigvals_only=True, subset_by_index=(last - k + 1, last))
    return np.asarray(below + 1 / inverses[::-1])


def agree(found: np.ndarray, expected: list[float], rounding: np.ndarray) -> bool:
    return len(found) == len(expected) and bool(np.all(abs(found - expected) <= SHARE * abs(found) + rounding))


def check(stem: Path, trivet: list[str]) -> tuple[str, str]:
    """The deck's verdict, and any details."""
    reference = json.loads(stem.with_suffix(".json").read_text())
    arguments = ["--matrix", f"{stem}.sti", "--mass", f"{stem}.mas", "--k", str(reference["k"])]
    arguments += ["--save", f"values={stem}-values.npy", "--save", f"vectors={stem}-vectors.npy"]
    run = subprocess.run([*trivet, "eigen", *arguments], capture_output=True, text=True)
    if run.returncode != 0:
        return "FAILED", run.stderr.strip()
    values = np.load(f"{stem}-values.npy")
    sizes = abs(np.load(f"{stem}-vectors.npy")).reshape(-1, len(values))
    rounding = EXPORT_SHARE * (sizes * (abs(read_matrix(stem.with_suffix(".sti"))) @ sizes)).sum(axis=0)
    if agree(values, reference["printed"], rounding):
        return "as CalculiX prints", ""
    if "dense" not in reference:
        reference["dense"] = dense_values(stem, reference["k"], min(2 * values[0], -abs(values[-1]))).tolist()
        stem.with_suffix(".json").write_text(json.dumps(reference))
    if agree(values, reference["dense"], rounding):
        return "as a dense solve", ""
    return "FAILED", f"found {values}, where a dense solve has {reference['dense']}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("decks", nargs="*", help="all if left out")
    parser.add_argument("--trivet", default="build/release/bin/trivet", type=shlex.split)
    parser.add_argument("--export-only", action="store_true")
    options = parser.parse_args()
    decks = example_decks() | own_decks()
    tally: Counter[str] = Counter()
    for name in options.decks or decks:
        stem = options.folder / name / name
        if not stem.with_suffix(".json").exists():
            export(stem, decks[name])
        verdict, details = ("exported", "") if options.export_only else check(stem, options.trivet)
        print(f"{name:16} {verdict} {details}".rstrip(), flush=True)
        tally[verdict] += 1
    print(f"{tally.total()} decks: " + ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(tally["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
