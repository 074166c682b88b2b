"""Make sure that Ctrl-C and SIGTERM stop a command."""

import os
import signal
import threading
import time

STOPS = (signal.SIGINT, signal.SIGTERM)
# Recording a stop takes a second or two.
SECONDS_TO_STOP = 5.0


def repeat_stops(seconds: float = SECONDS_TO_STOP) -> None:
    """Send a stop again, as its user would, for as long as the process lives on.

    A signal becomes an exception wherever the main thread is. There a library may swallow it, or
    it may leave a lock held that the clean-up then waits for.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    # This hears a signal whichever handler is in force; during a flow, that is Prefect's.
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    main = threading.get_ident()

    def repeat() -> None:
        while (number := os.read(reader, 1)[0]) not in STOPS:
            pass
        while True:
            time.sleep(seconds)
            signal.pthread_kill(main, number)

    threading.Thread(target=repeat, daemon=True).start()
