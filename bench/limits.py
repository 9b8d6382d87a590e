"""Builds and runs limits.cpp."""

import subprocess
from pathlib import Path

from bench.tables import table


def measure(folder: Path) -> None:
    program = folder.resolve() / "limits"
    subprocess.run(
        ["c++", "-std=c++20", "-O2", "-pthread", Path(__file__).with_suffix(".cpp"), "-o", program], check=True
    )
    (folder / "limits.tsv").write_bytes(subprocess.check_output(program))


def as_table(folder: Path) -> str:
    lines = (folder / "limits.tsv").read_text().splitlines()
    return table(["Billions a second", "One core", "All cores"], [line.split("\t") for line in lines])
