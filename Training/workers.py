"""Work spread over processes that never outlive the one that started them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import SimpleITK as sitk
from tqdm import tqdm

from LungNoduleSegLib import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

SPAWN = multiprocessing.get_context("spawn")


@contextmanager
def worker_pool(workers: int, set_up: Callable[[], None]) -> Iterator[ProcessPoolExecutor]:
    """Each worker calls `set_up` once. Work that has not begun when the block ends is dropped."""
    pool = ProcessPoolExecutor(workers, SPAWN, partial(_start_worker, set_up))
    try:
        yield pool
    except BrokenProcessPool:
        raise InputError(
            "A worker was stopped, perhaps for lack of memory. Run the same command with fewer --workers."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], workers: int, title: str) -> list[Result]:
    """The results, in the order of the items."""
    workers, quiet = min(workers, len(items)), None if items else True
    if workers <= 1:
        return [work(item) for item in tqdm(items, title, disable=quiet)]
    with worker_pool(workers, _use_one_thread) as pool:
        return list(tqdm(pool.map(work, items), title, len(items), disable=quiet))


def _use_one_thread() -> None:
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)


def _start_worker(set_up: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    set_up()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
