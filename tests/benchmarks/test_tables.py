import pytest

from grasame_dgl.benchmarks.tables import format_seed_difference, format_seed_mean


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({1: 12, 2: 23, 3: 34, 4: 0}, "+3.00 (p = 0.035)"),
        ({1: 12, 2: 22}, "+2.00"),
        ({4: 12}, "not run"),
    ],
)
def test_seed_difference_pairs_shared_seeds(scores, expected):
    assert format_seed_difference(scores, {1: 10, 2: 20, 3: 30}) == expected


@pytest.mark.parametrize(
    ("scores", "expected"), [({}, "not run"), ({1: 2}, "2.00"), ({1: 1, 2: 3, 3: 5}, "3.00 ± 2.00")]
)
def test_seed_mean_has_standard_deviation_only_with_several_seeds(scores, expected):
    assert format_seed_mean(scores) == expected
