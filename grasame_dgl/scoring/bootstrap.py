"""Seeded bootstrap resampling of the test graphs: confidence intervals and paired tests."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

RESAMPLE_COUNT = 1000
_SEED = 12345


class PairedTest(TypedDict):
    """A score difference, its 95% interval, and its two-sided p-value."""

    difference: float
    interval: list[float]
    p: float


def iter_resample_weights(text_count: int) -> Iterator[NDArray[np.int64]]:
    """Yield the draw count of each text in each resample, shape (text_count,).

    The seed is fixed, so all systems are scored on the same resamples.
    """
    rng = np.random.default_rng(_SEED)
    for _ in range(RESAMPLE_COUNT):
        yield np.bincount(rng.integers(text_count, size=text_count), minlength=text_count)


def compute_interval(samples: NDArray[np.float64]) -> list[float]:
    """Return the bounds of the 95% percentile interval of `samples`."""
    return np.percentile(samples, [2.5, 97.5]).tolist()


def run_paired_test(difference: float, resampled_differences: NDArray[np.float64]) -> PairedTest:
    """Test whether a score difference between two systems is significant.

    Args:
        difference: The difference on the whole test set.
        resampled_differences: The difference in each resample, shape (RESAMPLE_COUNT,).
    """
    # The centered differences approximate the null distribution.
    is_as_extreme = np.abs(resampled_differences - resampled_differences.mean()) >= abs(difference)
    return {
        "difference": difference,
        "interval": compute_interval(resampled_differences),
        "p": float((is_as_extreme.sum() + 1) / (RESAMPLE_COUNT + 1)),
    }
