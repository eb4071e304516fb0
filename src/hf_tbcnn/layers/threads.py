"""Device selection and CPU threads. This is the only module that changes torch's thread count."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import torch

from ..core.errors import import_optional

_MAX_WORKERS = 4
"""Further workers would only contend for the interpreter lock."""


def get_default_device() -> torch.device:
    """Return CUDA if it is available. MPS is used only on request, because it recompiles for each batch shape."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def set_thread_count(thread_count: int | None = None) -> None:
    """Set torch's thread count. By default, replace the 1 that launchers set with this process's share of the cores."""
    was_launched = "ACCELERATE_DYNAMO_BACKEND" in os.environ or "TORCHELASTIC_RUN_ID" in os.environ
    if thread_count is None and was_launched and os.environ.get("OMP_NUM_THREADS") == "1":
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        physical = import_optional("psutil", "Counting cores", "psutil").cpu_count(logical=False) or allowed
        thread_count = min(allowed, physical) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if thread_count is not None:
        torch.set_num_threads(max(1, thread_count))


def count_workers(item_count: int) -> int:
    return max(1, min(torch.get_num_threads(), _MAX_WORKERS, item_count))


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` with torch's threads divided among concurrent items. Whole batches parallelise better than small ops."""
    worker_count = count_workers(len(items))
    if worker_count < 2:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with _create_thread_pool(worker_count) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def _create_thread_pool(worker_count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool whose workers share torch's threads equally."""
    thread_count = torch.get_num_threads()

    def initialize_worker() -> None:
        torch.get_num_threads()  # the first call in a thread resets its count
        torch.set_num_threads(max(1, thread_count // worker_count))

    pool = ThreadPoolExecutor(worker_count, initializer=initialize_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(thread_count)
