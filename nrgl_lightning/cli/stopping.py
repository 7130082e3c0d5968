"""Ending a command on SIGTERM or Ctrl-C: at once, with the shell's status for the signal, and leaving no process."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FrameType

import psutil

from nrgl_lightning.cli.launch import is_first_on_machine
from nrgl_lightning.utils.ranks import RANKS

SIGNALS = (signal.SIGTERM, signal.SIGINT)
SIGNAL_STATUS = 128  # a shell reports a signal as this plus the signal's number
GRACE_SECONDS = 10  # for removing temporary files; torchrun and SLURM kill after 30
PARENT_VARIABLE = "NRGL_FIRST_RANK_PID"  # lets the ranks that Lightning starts recognise their parent

RUN_AGAIN = "No file was left half-written. To finish, run the same command again."
NOTHING_SAVED = "No epoch was finished, so there is nothing to resume from. Run the same command again."

# What a stopped command tells the user to do. A command replaces it once it knows more.
advice: ContextVar[Callable[[], str]] = ContextVar("advice")


@contextmanager
def stop_on_signals(command: str) -> Iterator[None]:
    """Let a signal end the block by `SystemExit`, so that locks and temporary files are cleared away."""
    if threading.current_thread() is not threading.main_thread():  # only that thread can handle signals
        yield
        return
    advice.set(lambda: NOTHING_SAVED if command == "fit" else RUN_AGAIN)
    stopper = Stopper()
    earlier = {number: signal.getsignal(number) for number in SIGNALS}
    for number, handler in earlier.items():
        if handler != signal.SIG_IGN:  # a shell shields background jobs from Ctrl-C this way
            signal.signal(number, stopper.handle)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        stopper.finish()


class Stopper:
    """Handles the first signal that a command gets, and ignores any more while the command winds up."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self.earlier_children = psutil.Process().children(recursive=True)
        self.deadline = threading.Timer(GRACE_SECONDS, self._exit_now)
        self.deadline.daemon = True
        self.advice = advice.get()
        self.first_rank = None
        if is_first_on_machine():
            os.environ[PARENT_VARIABLE] = str(os.getpid())
        else:
            self.first_rank = os.environ.get(PARENT_VARIABLE)

    def handle(self, number: int, frame: FrameType | None) -> None:
        if self.first_rank == str(os.getppid()):  # the first rank ends the ranks that it started
            os.kill(os.getppid(), number)
        elif self.received is None:
            self.received = signal.Signals(number)
            self.advice = advice.get(self.advice)
            self.deadline.start()
            self._end_children()
            raise SystemExit(SIGNAL_STATUS + number)

    def finish(self) -> None:
        """Exit for the signal, if one came. A library may have caught the handler's exception, or raised another."""
        if self.received is not None:
            self.deadline.cancel()
            RANKS.status = self._report()
            sys.exit(RANKS.status)

    def _exit_now(self) -> None:
        os._exit(self._report())

    def _report(self) -> int:
        """Print what to do next, and return the exit status."""
        assert self.received is not None
        if is_first_on_machine() and not RANKS.another_failed:  # a launcher stops the others when one rank fails
            print(f"nrgl: stopped by {self.received.name}. {self.advice()}", file=sys.stderr, flush=True)
        return SIGNAL_STATUS + self.received

    def _end_children(self) -> None:
        own_pid = os.getpid()
        for child in psutil.Process().children(recursive=True):
            if child in self.earlier_children:
                continue
            with suppress(psutil.Error):
                is_direct = child.ppid() == own_pid
                child.kill()
                if is_direct:
                    child.wait()  # else Lightning would see the rank's status, and kill this process
