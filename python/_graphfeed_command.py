"""The `graphfeed` command of a wheel. It is outside the package, so as not to import PyTorch."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = str(Path(__file__).with_name("graphfeed") / "bin" / "graphfeed")
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [program, *sys.argv[1:]], {**os.environ, "GRAPHFEED_PYTHON": sys.executable})
