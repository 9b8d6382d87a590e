"""These tests take the package from a build tree: PYTHONPATH=build/release/python."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import trivet

PROBES = Path(trivet.__file__).parents[2] / "test_plugins"


@pytest.fixture(scope="session")
def configs():
    return Path(__file__).parents[2] / "configs"


@pytest.fixture(scope="session")
def probe():
    """A third party's algorithm, in C, which gives each input back as it received it."""
    trivet.add_plugin_folder(PROBES)
    return trivet.probe


@pytest.fixture
def points():
    random = np.random.default_rng(1)
    return random.normal(size=(90, 4)) + 6 * random.normal(size=(3, 4)).repeat(30, axis=0)


@pytest.fixture(scope="session")
def python():
    """Runs a script in a process of its own, and gives what it printed."""

    def run(script):
        command = [sys.executable, "-B", "-c", textwrap.dedent(script), PROBES]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=100).stdout.strip()

    return run
