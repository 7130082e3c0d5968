"""Ending all ranks when one fails, with the message of the first that did.

The ranks share a key-value store, which is apart from their collectives. A rank that fails says so there before its
connections close, so the errors that follow on other ranks are known to be mere effects. A thread in each rank reads
the store, because a rank that waits in NCCL notices nothing else for half an hour.
"""

import faulthandler
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

POLL_SECONDS = 0.1
NOTICE_SECONDS = 2  # A rank that ends waits this long for the others to know.
# A failed run has this long to remove its locks and drafts. Then its process is ended, wherever it waits.
GRACE_SECONDS = 5

# The keys of the store.
ENDING = "ending"  # the first rank to end the run says how, and gives its number
KNOWING = "knowing"  # how many ranks have stopped reading the store
DONE = "done"  # how many have called `wait_for_all`

# The endings.
FINISHED = "finished"  # only the first rank says so, since the store ends with it
FAILED = "failed"  # The rank has shown its error.
QUIT = "quit"  # The rank's Trainer was cut short, by a signal, `sys.exit` or an error that was caught.


class Ranks:
    """This process's view of the ranks that it works with. Alone, it has no store, and changes nothing."""

    def __init__(self) -> None:
        self.status = 1  # with which this process exits if the run is cut short
        self._is_failing = False
        self._has_own_error = False
        self._hook: object = None
        self._trainer: Any = None
        self._store: Any = None
        self._rank = 0
        self._count = 1
        self._ending: str | None = None
        self._ender = 0
        self._has_left = False
        self._leaving = threading.Event()
        self._reader = threading.Thread(target=self._read, name="nrgl-ranks", daemon=True)
        self._watched: list[Any] = []  # Lightning's own list of the ranks that this process started
        self._children: list[Any] = []

    @property
    def are_several(self) -> bool:
        """Whether this process is known to be one of several ranks."""
        return self._trainer is not None or self._store is not None

    @property
    def another_failed(self) -> bool:
        """Whether another rank has shown the error that ends the run."""
        return self._ending == FAILED and self._ender != self._rank

    @property
    def _is_abandoned(self) -> bool:
        return self._ending in (FAILED, QUIT) and self._ender != self._rank

    def follow(self, trainer: Any) -> None:
        """Take note of a Trainer with several ranks, which may not have met yet."""
        self._take_errors()
        self._trainer = trainer
        self._watched = self._watched or getattr(trainer.strategy.launcher, "procs", [])

    def connect(self, store: Any, rank: int, count: int) -> None:
        """Start to read a store that all ranks share. Only the first call counts."""
        from torch.distributed import PrefixStore

        self._take_errors()  # torch has just put its own hook in front, which holds back all that is printed
        if self._store is None:
            attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")  # torchrun keeps its store over restarts
            self._store = PrefixStore(f"nrgl/{attempt}", store.clone())
            self._rank = rank
            self._count = count
            self._reader.start()
            threading._register_atexit(self._at_exit)  # type: ignore[attr-defined]  # ahead of all that `atexit` has

    def fail(self, show: Callable[[], object]) -> None:
        """End all ranks for an error of this one, which must exit next. `show` runs unless another rank ended first."""
        if self._has_own_error:  # `show` has led back here, through a chain of hooks
            show()
            return
        self._has_own_error = True
        self._stop_reading(FAILED)
        self._begin_to_fail()
        if not self._is_abandoned:
            show()
        self._leave()

    def wait_for_all(self) -> None:
        """Let the first rank wait until all have called this, so that it cannot succeed where another fails."""
        if self._store is None:
            return
        with suppress(RuntimeError):
            self._store.add(DONE, 1)
            while self._rank == 0 and not self._is_failing and self._store.add(DONE, 0) < self._count:
                time.sleep(POLL_SECONDS)

    def _take_errors(self) -> None:
        """Send uncaught exceptions through `fail`, before any other hook sees them."""
        if sys.excepthook is not self._hook:
            earlier_hook = sys.excepthook
            self._hook = sys.excepthook = lambda *error: self.fail(partial(earlier_hook, *error))

    def _read(self) -> None:
        try:
            while not self._store.check([ENDING]):
                if self._leaving.wait(POLL_SECONDS):
                    return
            self._note(self._store.get(ENDING))
        except RuntimeError:  # the store has gone with the first rank, which was killed
            self._ending = FINISHED
            if self._trainer is None or not self._trainer.state.stopped:
                self._begin_to_fail()
            return
        # A rank whose Trainer has raised an error too is not waiting for the others, and may have caught that error.
        if self._is_abandoned and not self._is_interrupted():
            self._begin_to_fail()
        self._leave()

    def _stop_reading(self, ending: str | None) -> None:
        """Stop the thread, and announce an `ending` unless another came first."""
        if self._store is None:
            return
        self._leaving.set()
        self._reader.join()
        if self._ending is None and ending is not None:
            with suppress(RuntimeError):
                self._note(self._store.compare_set(ENDING, "", f"{ending} {self._rank}"))

    def _note(self, announced: bytes) -> None:
        ending, rank = announced.decode().split()
        self._ender = int(rank)
        self._ending = ending

    def _begin_to_fail(self) -> None:
        if not self._is_failing:
            self._is_failing = True
            self._set_deadline()

    def _set_deadline(self) -> None:
        """Exit with status 1 after the grace. This timer needs no Python to run, and outlives the exit handlers."""
        while self._watched:  # Lightning kills this process if a rank that is still in the list fails
            self._children.append(self._watched.pop())
        faulthandler.dump_traceback_later(GRACE_SECONDS, exit=True, file=os.open(os.devnull, os.O_WRONLY))

    def _leave(self) -> None:
        """Say that this rank reads the store no more, and wait until all know of the ending. Then end its children."""
        if self._store is not None and not self._has_left:
            self._has_left = True
            waits = self._rank in (0, self._ender)
            limit = time.monotonic() + NOTICE_SECONDS
            with suppress(RuntimeError):
                self._store.add(KNOWING, 1)
                while waits and self._store.add(KNOWING, 0) < self._count and time.monotonic() < limit:
                    time.sleep(POLL_SECONDS / self._count)
        for child in self._children:
            child.kill()
            child.wait()

    def _at_exit(self) -> None:
        if self._is_interrupted():
            self._stop_reading(QUIT)
            self._set_deadline()
        else:
            self._stop_reading(FINISHED if self._rank == 0 else None)
        self._leave()
        if self._is_failing:
            with suppress(OSError, ValueError):
                sys.stdout.flush()
            os._exit(self.status)  # NCCL's exit handler would wait for ranks that have gone

    def _is_interrupted(self) -> bool:
        return self._trainer is not None and self._trainer.interrupted


RANKS = Ranks()
