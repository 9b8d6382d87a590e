"""Becomes the `trivet` command, which lies inside this package."""

import os
import signal
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "bin", "trivet")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
