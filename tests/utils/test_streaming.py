import threading
from threading import Event

import pytest

from grasame_dgl.utils.streaming import batch_with_timeout


def test_batches_preserve_order_and_respect_max_size():
    batches = list(batch_with_timeout(range(7), 3))
    assert [item for batch in batches for item in batch] == list(range(7))
    assert max(map(len, batches)) == 3


def test_partial_batch_is_flushed_while_producer_is_blocked():
    first_batch_received = Event()

    def produce_items():
        yield 1
        first_batch_received.wait(timeout=10)
        yield 2

    batches = batch_with_timeout(produce_items(), 8)
    assert next(batches) == [1]
    first_batch_received.set()
    assert list(batches) == [[2]]


def test_producer_error_is_raised_after_preceding_items():
    batches = batch_with_timeout(map(int, ["1", "invalid"]), 8)
    assert next(batches) == [1]
    with pytest.raises(ValueError, match="invalid"):
        next(batches)


@pytest.mark.parametrize("max_batch_size", [1, 4])
@pytest.mark.parametrize("item_count", [3, 9, 10**9])
def test_abandoned_stream_ends_its_thread(max_batch_size, item_count):
    existing_threads = set(threading.enumerate())
    batches = batch_with_timeout(range(item_count), max_batch_size)
    next(batches)
    new_threads = set(threading.enumerate()) - existing_threads
    del batches
    for thread in new_threads:
        thread.join(timeout=10)
        assert not thread.is_alive()
