"""Growing several folds at once. LightGBM's own threads gain little on trees as small as ours."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import torch


def in_turns(jobs: Sequence[Iterator[str]], steps: int, threads: int) -> list[str]:
    """What each job gives at the last of its `steps`, or nothing if it has ended before.

    Jobs take turns at each step, so that five keep two `threads` busy to the end.
    """
    locks = [Lock() for _ in jobs]
    results = [""] * len(jobs)

    def step(job: int) -> None:
        with locks[job]:
            results[job] = next(jobs[job], "")

    if threads == 1:
        return [("", *job)[-1] for job in jobs]
    torch_threads = torch.get_num_threads()
    torch.set_num_threads(1)  # else each of these threads would start more
    try:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(step, list(range(len(jobs))) * steps))
    finally:
        torch.set_num_threads(torch_threads)
    return results
