"""A bounded queue that merges concurrent requests into batches for one worker thread."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import islice

_MAX_WAIT_RATIO = 0.1
"""The longest wait for further items, as a fraction of the previous batch's duration."""


class Batcher[ItemT, ResultT]:
    """Processes items in arrival order, one batch at a time. Use it from one event loop.

    Args:
        process_batch: Returns one result for each item. It is called in a worker thread.
        max_batch_size: The largest number of items in one call of `process_batch`.
        max_queue_size: The largest number of items that wait for a batch.
    """

    def __init__(
        self,
        process_batch: Callable[[list[ItemT]], Sequence[ResultT]],
        max_batch_size: int,
        max_queue_size: int,
    ) -> None:
        self._process_batch = process_batch
        self._max_batch_size, self.max_queue_size = max_batch_size, max_queue_size
        self._queue: dict[asyncio.Future[ResultT], ItemT] = {}
        self._item_added = asyncio.Event()

    @property
    def queue_size(self) -> int:
        """The number of waiting items, without those of the running batch."""
        return len(self._queue)

    def submit_item(self, item: ItemT) -> asyncio.Future[ResultT]:
        """Enqueue `item`, and return its future result. Cancelling the future dequeues the item.

        Raises:
            asyncio.QueueFull: `max_queue_size` items are waiting.
        """
        if self.queue_size >= self.max_queue_size:
            raise asyncio.QueueFull
        future: asyncio.Future[ResultT] = asyncio.get_running_loop().create_future()
        future.add_done_callback(lambda _: self._queue.pop(future, None))
        self._queue[future] = item
        self._item_added.set()
        return future

    @asynccontextmanager
    async def start_worker(self) -> AsyncIterator[None]:
        """Process the queue in a background task, until the `async with` block ends."""
        task = asyncio.create_task(self._process_queue())
        try:
            yield
        finally:
            task.cancel()

    async def _process_queue(self) -> None:
        while True:
            await self._wait_for_items(1)
            futures = list(islice(self._queue, self._max_batch_size))
            start_time = time.monotonic()
            await self._resolve_futures({future: self._queue.pop(future) for future in futures})
            # A client usually sends its next request on receiving a response. Without this wait,
            # concurrent clients would remain split into several small, alternating batches.
            expected_count = min(len(futures) + self.queue_size, self._max_batch_size)
            with suppress(TimeoutError):
                async with asyncio.timeout(_MAX_WAIT_RATIO * (time.monotonic() - start_time)):
                    await self._wait_for_items(expected_count)

    async def _wait_for_items(self, item_count: int) -> None:
        while self.queue_size < item_count:
            self._item_added.clear()
            await self._item_added.wait()

    async def _resolve_futures(self, batch: dict[asyncio.Future[ResultT], ItemT]) -> None:
        """Process `batch`. On an exception, bisect it, so that only the faulty items fail."""
        try:
            results = await asyncio.to_thread(self._process_batch, list(batch.values()))
            resolved = list(zip(batch, results, strict=True))
        except Exception as error:
            if len(batch) == 1:
                if not (future := next(iter(batch))).cancelled():
                    future.set_exception(error)
                return
        else:
            for future, result in resolved:
                if not future.cancelled():
                    future.set_result(result)
            return
        # Outside the `except` block, the traceback no longer holds the failed batch's tensors.
        entries, middle = list(batch.items()), len(batch) // 2
        await self._resolve_futures(dict(entries[:middle]))
        await self._resolve_futures(dict(entries[middle:]))
