"""Batches a stream without waiting for a slow producer to fill each batch."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from threading import Event, Thread

_FLUSH_TIMEOUT_SECONDS = 0.1
_SENTINEL = StopIteration()


def batch_with_timeout[T](items: Iterable[T], max_batch_size: int) -> Iterator[list[T]]:
    """Group `items` into batches, flushing a partial batch when the producer is idle.

    Args:
        items: The stream, which is consumed in a background thread. If the generator is closed
            or garbage-collected, the thread ends after its current read.
        max_batch_size: Maximum number of items in a batch.

    Yields:
        Non-empty batches, in input order. If `items` raises an exception, the items before it are
        yielded first, and the exception is then re-raised.
    """
    queue: Queue[T | Exception] = Queue(max_batch_size)
    is_closed = Event()

    def enqueue_items() -> None:
        try:
            for item in items:
                queue.put(item)
                if is_closed.is_set():
                    return
            queue.put(_SENTINEL)
        except Exception as error:
            queue.put(error)

    Thread(target=enqueue_items, daemon=True).start()
    try:
        yield from _iter_batches(queue, max_batch_size)
    finally:
        # After this, the producer puts at most one more entry, for which the queue has room.
        is_closed.set()
        with suppress(Empty):
            while True:
                queue.get_nowait()


def _iter_batches[T](queue: Queue[T | Exception], max_batch_size: int) -> Iterator[list[T]]:
    batch: list[T] = []
    while True:
        try:
            item = queue.get(timeout=_FLUSH_TIMEOUT_SECONDS if batch else None)
        except Empty:
            yield batch
            batch = []
            continue
        if isinstance(item, Exception):
            break
        batch.append(item)
        if len(batch) == max_batch_size:
            yield batch
            batch = []
    if batch:
        yield batch
    if item is not _SENTINEL:
        raise item
