"""The `alba` command. It lies outside the package, whose import would load NumPy."""

import os
import signal
import sys
from typing import NoReturn


def execute_program() -> NoReturn:
    # Python ignores these signals, and the program would inherit that.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "alba", "native", "alba")
    os.execv(program, [program, *sys.argv[1:]])
