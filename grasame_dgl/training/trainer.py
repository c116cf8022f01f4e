"""The training loop, for one process or many.

The data order is a function of the seed and the epoch, and torch's random state is a function of
the seed, the step and the rank. The weights, the optimizer state and the step therefore suffice to
resume exactly.
"""

import math
import signal
import time
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger
from grasame_dgl.storage.manifest import Progress
from grasame_dgl.training.optimizer import GroupedOptimizer
from grasame_dgl.training.run_writer import RunWriter
from grasame_dgl.training.signals import DeferredSignalHandler, TrainingInterruptedError
from grasame_dgl.training.task import TrainingTask


class Prefetcher[T]:
    """Wraps an iterator so that its next item can be computed ahead of time."""

    def __init__(self, iterator: Iterator[T]) -> None:
        self._iterator = iterator
        self._buffer: list[T] = []

    def prefetch_next(self) -> None:
        """Compute the next item, unless it is already buffered or there is none."""
        self._buffer = self._buffer or list(islice(self._iterator, 1))

    def take_next(self) -> T:
        """Return the next item."""
        self.prefetch_next()
        return self._buffer.pop()


class _StepResult(NamedTuple):
    loss: float
    stop_signal: int
    is_checkpoint_due: bool


class Trainer[StepT, BatchT]:
    """Trains a task from its last checkpoint, with validation and early stopping."""

    def __init__(
        self, task: TrainingTask[StepT, BatchT], writer: RunWriter, epochs_per_validation: int = 1
    ) -> None:
        """Create the optimizer and restore the last checkpoint, if there is one.

        Args:
            task: The model, data and loss.
            writer: The writer of a started run, which also supplies the settings and context.
            epochs_per_validation: The number of epochs between validations and their
                checkpoints. The last epoch is always validated.
        """
        self._task, self._writer, self._settings = task, writer, writer.settings
        self._distributed, self._observer = writer.context.distributed, writer.context.observer
        self._epochs_per_validation = epochs_per_validation
        self._epoch_count = int(self._settings.epochs)
        self._total_steps = self._epoch_count * task.steps_per_epoch
        self._optimizer = GroupedOptimizer(
            task.model, task.get_parameter_groups(), self._settings, self._total_steps
        )
        self._progress, state = self._distributed.run_on_main_process(writer.restore_checkpoint)
        self._optimizer.load_state_dict(state)
        self._signal_handler = DeferredSignalHandler()
        self._last_checkpoint_time = time.monotonic()

    def run_epochs(self) -> Progress:
        """Train until the last epoch or early stopping, and return the final progress.

        Raises:
            TrainingInterruptedError: SIGINT or SIGTERM was received; a checkpoint has been saved.
            GrasameError: The loss is not finite, or a file cannot be written.
        """
        progress = self._progress
        if progress.step:
            logger.info("Resuming at step %d of %d.", progress.step, self._total_steps)
        with self._signal_handler.defer_signals():
            while progress.epoch < self._epoch_count and not self._should_stop_early():
                self._train_epoch()
                if (self._epoch_count - progress.epoch - 1) % self._epochs_per_validation:
                    progress.epoch += 1
                    continue
                self._save_checkpoint()
                self._validate_epoch()
                self._save_checkpoint()
        return progress

    def _train_epoch(self) -> None:
        task, epoch = self._task, self._progress.epoch
        steps = task.build_steps(epoch, np.random.default_rng([self._settings.seed, epoch]))
        if len(steps) != task.steps_per_epoch:
            raise ValueError(
                f"build_steps returned {len(steps)} steps for epoch={epoch}; "
                f"expected steps_per_epoch={task.steps_per_epoch}."
            )
        unit_counts = [task.count_units(step) for step in steps]
        start_index = self._progress.step - epoch * len(steps)
        task.model.train()
        # If epochs differ in size, the total is an estimate based on the current epoch.
        completed_units = self._progress.pairs
        later_units = (self._epoch_count - epoch - 1) * sum(unit_counts)
        self._observer.begin(
            f"Epoch {epoch + 1}/{self._epoch_count}",
            completed_units + sum(unit_counts[start_index:]) + later_units,
            task.unit,
            completed_units,
        )
        batches = Prefetcher(map(task.prepare_batch, steps[start_index:]))
        try:
            for unit_count in unit_counts[start_index:]:
                result = self._train_step(batches, unit_count)
                self._observer.advance(unit_count, f"loss {result.loss:.3f}")
                if result.stop_signal or result.is_checkpoint_due:
                    self._save_checkpoint()
                if result.stop_signal:
                    raise TrainingInterruptedError(result.stop_signal)
        finally:
            self._observer.end()

    def _train_step(self, batches: Prefetcher[BatchT], unit_count: int) -> _StepResult:
        start_time = time.monotonic()
        progress, gradients = self._progress, self._optimizer.gradients
        seeds = np.random.SeedSequence([self._settings.seed, progress.step, self._distributed.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        local_loss = sum(self._task.backpropagate(batches.take_next()), gradients.new_zeros(()))
        batches.prefetch_next()  # On a GPU, this overlaps with the current step's kernels.

        # All-reduce the stop and checkpoint flags with the loss, so that all ranks branch alike.
        elapsed_seconds = time.monotonic() - self._last_checkpoint_time
        flags = [
            bool(self._signal_handler.signal_number),
            elapsed_seconds >= 60 * self._settings.checkpoint_minutes,
        ]
        loss_and_flags = torch.cat([local_loss[None], local_loss.new_tensor(flags)])
        self._distributed.all_reduce(gradients)
        self._distributed.all_reduce(loss_and_flags)
        loss, stop_count, checkpoint_count = loss_and_flags.tolist()
        gradient_norm = self._optimizer.compute_gradient_norm()
        if not math.isfinite(loss + gradient_norm):
            raise GrasameError(
                f"The loss or its gradient became NaN or infinite at step {progress.step + 1}. "
                "The last valid checkpoint is kept. Train again with lower learning rates, "
                "or with precision=fp32."
            )
        self._optimizer.apply_gradients(progress.step, gradient_norm)
        progress.step += 1
        progress.pairs += unit_count
        progress.training_seconds += time.monotonic() - start_time
        self._log_metrics({"loss": loss, "gradient_norm": gradient_norm})
        stop_signal = (self._signal_handler.signal_number or signal.SIGTERM) if stop_count else 0
        return _StepResult(loss, stop_signal, bool(checkpoint_count))

    def _validate_epoch(self) -> None:
        start_time, progress, task = time.monotonic(), self._progress, self._task
        with self._signal_handler.allow_interruption():
            score, outputs = task.validate()
        progress.epoch += 1
        progress.validation_seconds += time.monotonic() - start_time
        # Ties go to the later epoch, because a small dev split may not reflect its improvement.
        is_best = progress.best_score is None or score >= progress.best_score
        if progress.best_score is None or score > progress.best_score:
            progress.improved_epoch = progress.epoch
        if is_best:
            progress.best_score, progress.best_epoch = score, progress.epoch
            self._distributed.run_on_main_process(
                lambda: self._writer.save_best_model(task.model, outputs, progress)
            )
        self._log_metrics({task.score_name: score})
        suffix = " (best)" if is_best else ""
        logger.info("Epoch %d: %s %.4g%s", progress.epoch, task.score_name, score, suffix)

    def _should_stop_early(self) -> bool:
        epochs_without_improvement = self._progress.epoch - self._progress.improved_epoch
        return epochs_without_improvement >= (self._settings.patience or math.inf)

    def _log_metrics(self, metrics: dict[str, float]) -> None:
        if self._distributed.is_main_process:
            self._writer.log_metrics(self._progress.step, metrics)

    def _save_checkpoint(self) -> None:
        self._distributed.run_on_main_process(
            lambda: self._writer.save_checkpoint(self._progress, self._optimizer.state_dict())
        )
        self._last_checkpoint_time = time.monotonic()
