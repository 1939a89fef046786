"""Works through a batch a few items at a time, with a progress bar."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

DEFAULT_CONCURRENCY = 32
# A batch that is over sooner than this shows no bar unless one is asked for.
SECONDS_BEFORE_BAR = 2

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(
    work: Callable[[Item], Outcome], items: Iterable[Item], concurrency: int, progress: bool | None
) -> list[Outcome]:
    """Gives the outcomes in the items' order. After an exception, no further item is started."""
    pool = ThreadPoolExecutor(checked(concurrency), thread_name_prefix="gavel")
    try:
        futures = [pool.submit(work, item) for item in items]
        with progress_bar(len(futures), progress) as advance:
            for future in as_completed(futures):
                future.result()
                advance()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


async def in_tasks(
    work: Callable[[Item], Awaitable[Outcome]], items: Iterable[Item], concurrency: int, progress: bool | None
) -> list[Outcome]:
    """The same for asyncio, where an exception also cancels the items that are under way."""
    numbered = list(enumerate(items))
    waiting, outcomes = iter(numbered), dict[int, Outcome]()
    with progress_bar(len(numbered), progress) as advance:

        async def take_items() -> None:
            for index, item in waiting:
                outcomes[index] = await work(item)
                advance()

        tasks = [asyncio.create_task(take_items()) for _ in range(checked(concurrency))]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
    return [outcomes[index] for index, _ in numbered]


def checked(concurrency: int) -> int:
    if concurrency < 1:
        raise ValueError("concurrency must be at least 1")
    return concurrency


@contextmanager
def progress_bar(total: int, progress: bool | None) -> Iterator[Callable[[], object]]:
    """With `progress=None`, the bar appears only on a terminal or in a notebook."""
    if progress is False:
        yield lambda: None
        return
    # In a notebook this import loads the widgets, so it waits until a bar may be needed.
    from tqdm.auto import tqdm

    disable, delay = (False, 0) if progress else (None, SECONDS_BEFORE_BAR)
    with tqdm(total=total, desc="Judging", unit=" programs", disable=disable, delay=delay) as bar:
        yield bar.update
