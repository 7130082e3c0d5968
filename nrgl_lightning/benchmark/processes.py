"""Running a measured job in a process of its own."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryFile
from typing import NamedTuple

from nrgl_lightning.errors import InputError
from nrgl_lightning.utils.memory import megabytes


class Job(NamedTuple):
    """What a process printed, and what it took."""

    output: str
    seconds: float
    cpu_s: float
    peak_mb: float


def environment(threads: int | None) -> dict[str, str]:
    """This process's environment, with any limit on threads."""
    return {**os.environ, **({"OMP_NUM_THREADS": str(threads)} if threads else {})}


def python(*arguments: object, threads: int | None = None) -> Job:
    """Run Python with these arguments."""
    start = time.perf_counter()
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, env=environment(threads), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            cause = errors.read().strip().rpartition("\n")[2] or "no message; it may have run out of memory"
            raise InputError(f"A measured job ended with status {process.returncode}: {cause}")
        return Job(output.read(), seconds, usage.ru_utime + usage.ru_stime, megabytes(usage.ru_maxrss))
