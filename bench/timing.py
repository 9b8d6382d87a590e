"""How often a thing is run, for Trivet and the peers alike, and the process that it runs in."""

import gc
import math
import multiprocessing
import signal
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

# A second and a third run follow while all have taken less than these; further ones, less than SHORT_SECONDS.
# The second matters most: a virtual machine can take longer to find fresh memory than the job takes to fill it.
REPEAT_SECONDS = {1: 2.0, 2: 0.6}
SHORT_SECONDS = 0.05


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    answer: list[float] = field(default_factory=list)  # a peer's
    transfer_seconds: float = 0  # to and from a GPU


class NotRunError(Exception):
    """A program failed or was stopped; the text says which."""


def best_of(run: Callable[[], Timing], short_seconds: float = SHORT_SECONDS, hopeless: float = math.inf) -> Timing:
    """A first run that takes `hopeless` seconds is the only one."""
    timings = [run()]
    spent = timings[0].seconds
    while timings[0].seconds < hopeless and spent < REPEAT_SECONDS.get(len(timings), short_seconds):
        timings.append(run())
        spent += timings[-1].seconds
    return min(timings, key=lambda timing: timing.seconds)


def peak_bytes() -> int:
    """Unlike ru_maxrss, this does not inherit the parent's peak."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def die_after(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, seconds)


def answer(sender: Connection, function: Callable[..., Any], *arguments: Any) -> None:
    gc.disable()  # one pass over all the packages' objects would outlast a short job
    try:
        sender.send(function(*arguments))
    except Exception as error:
        sender.send(NotRunError(f"{type(error).__name__}: {error}"))


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls it in a new process, so that no other's threads or memory are in its way."""
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=answer, args=(sender, function, *arguments))
    process.start()
    sender.close()
    try:
        result = receiver.recv()
    except EOFError:
        process.join()
        stopped = process.exitcode == -signal.SIGALRM
        raise NotRunError("too slow" if stopped else f"exit status {process.exitcode}") from None
    process.kill()
    process.join()
    if isinstance(result, NotRunError):
        raise result
    return result
