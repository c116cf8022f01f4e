"""Collective operations for data-parallel training. With one process they are no-ops."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, cast

from grasame_dgl.errors import GrasameError, summarize_error

if TYPE_CHECKING:
    from torch import Tensor

# Must cover the slowest rank downloading a model or decoding its shard of the dev split.
_COLLECTIVE_TIMEOUT = timedelta(hours=2)


@dataclass(frozen=True)
class DistributedContext:
    """This process's rank in a process group.

    Every collective method raises `GrasameError` if the connection to another rank is lost.
    """

    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Whether this is rank 0, the only rank that accesses the run directory."""
        return self.rank == 0

    def shard_items[T](self, items: list[T]) -> list[T]:
        """Return this rank's round-robin shard of `items`."""
        return items[self.rank :: self.world_size]

    def gather_items[T](self, shard: list[T]) -> list[T]:
        """Return all ranks' shards in their original order: the inverse of `shard_items`."""
        shards = [shard] * self.world_size
        self._run_collective("all_gather_object", shards, shard)
        item_count = sum(map(len, shards))
        return [
            shards[index % self.world_size][index // self.world_size] for index in range(item_count)
        ]

    def all_reduce(self, tensor: "Tensor") -> None:
        """Sum `tensor` over all ranks, in place."""
        self._run_collective("all_reduce", tensor)

    def run_on_main_process[T](self, action: Callable[[], T]) -> T:
        """Call `action` on rank 0, and return its result on every rank.

        Raises:
            GrasameError: On every rank, if `action` raised it.
        """
        results: list[T | GrasameError | None] = [None]
        if self.is_main_process:
            try:
                results = [action()]
            except GrasameError as error:
                results = [error]
        self._run_collective("broadcast_object_list", results, 0)
        if isinstance(results[0], GrasameError):
            raise results[0]
        return cast(T, results[0])

    def _run_collective(self, function_name: str, *arguments: object) -> None:
        if self.world_size == 1:
            return
        from torch import distributed

        try:
            getattr(distributed, function_name)(*arguments)
        except RuntimeError as error:
            raise GrasameError(
                f"Rank {self.rank} lost connection to another rank ({summarize_error(error)}). "
                "Restart all processes with --resume."
            ) from error


@contextmanager
def join_process_group() -> Iterator[DistributedContext]:
    """Join the process group described by torchrun's environment variables, if there is one.

    Raises:
        GrasameError: The variables are incomplete or invalid.
    """
    if _read_world_size() == 1:
        yield DistributedContext()
        return
    # If first imported after the group exists, this module keeps a reference to the group, whose
    # threads then abort the process at exit.
    import torch.distributed.nn

    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    torch.distributed.init_process_group(backend, timeout=_COLLECTIVE_TIMEOUT)
    try:
        yield DistributedContext(torch.distributed.get_rank(), torch.distributed.get_world_size())
    finally:
        torch.distributed.destroy_process_group()


def _read_world_size() -> int:
    """Return `WORLD_SIZE`, after validating the other variables that a process group requires."""
    world_size = os.environ.get("WORLD_SIZE", "").strip() or "1"
    if world_size == "1":
        return 1
    rank, port = (os.environ.get(name, "") for name in ("RANK", "MASTER_PORT"))
    is_valid_size = world_size.isdecimal() and int(world_size) > 0
    validity = {
        "WORLD_SIZE": is_valid_size,
        "RANK": rank.isdecimal() and (not is_valid_size or int(rank) < int(world_size)),
        "MASTER_ADDR": bool(os.environ.get("MASTER_ADDR")),
        "MASTER_PORT": port.isdecimal(),
    }
    if invalid_names := [name for name, is_valid in validity.items() if not is_valid]:
        raise GrasameError(
            f"WORLD_SIZE={world_size} requests distributed training, but these variables are "
            f"missing or invalid: {', '.join(invalid_names)}. Start the command with torchrun, "
            "or unset WORLD_SIZE."
        )
    return int(world_size)
