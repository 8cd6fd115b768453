"""Runs a file's cases and reports them as TAP. Arguments choose cases by name."""

import signal
import sys
import traceback

CASES = []


class Skip(Exception):
    """Raised with the reason why a case cannot run here."""


def case(function):
    CASES.append(function)
    return function


def run(fixture):
    """Calls each case with what the context manager `fixture()` yields."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:  # under nohup or &
            signal.signal(number, lambda *_: None)  # unlike ignoring, this is not inherited
    chosen = [c for c in CASES if c.__name__ in sys.argv[1:] or len(sys.argv) == 1]
    print(f"1..{len(chosen)}", flush=True)
    failed = not chosen
    for number, function in enumerate(chosen, 1):
        title = f"{number} - {function.__name__.replace('_', ' ')}"
        try:
            with fixture() as argument:
                function(argument)
            print("ok", title, flush=True)
        except Skip as reason:
            print("ok", title, "# SKIP", reason, flush=True)
        except Exception:
            failed = True
            print("not ok", title)
            for line in traceback.format_exc().splitlines():
                print("#", line, flush=True)
    sys.exit(failed)
