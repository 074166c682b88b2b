import subprocess
import sys

SWALLOWS_A_STOP = """
import signal, threading
from contextlib import suppress
from foldwise.cli.stopping import repeat_stops

signal.signal(signal.SIGTERM, signal.default_int_handler)
repeat_stops(0.5)
with suppress(KeyboardInterrupt):
    signal.raise_signal(signal.SIGTERM)
try:
    threading.Event().wait(30)
except KeyboardInterrupt:
    print("stopped", flush=True)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
"""


def test_a_stop_that_was_swallowed_comes_again():
    done = subprocess.run([sys.executable, "-c", SWALLOWS_A_STOP], capture_output=True, text=True)
    assert done.stdout == "stopped\n", done.stderr
