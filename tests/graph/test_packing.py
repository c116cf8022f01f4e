from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.graph.packing import assign_rows

LENGTHS = st.integers(1, 12)


@given(st.lists(st.tuples(LENGTHS, LENGTHS), max_size=20), st.tuples(LENGTHS, LENGTHS))
def test_assign_rows_uses_each_item_once_and_respects_the_capacity(sizes, capacity):
    rows = assign_rows(sizes, capacity)
    assert sorted(index for row in rows for index in row) == list(range(len(sizes)))
    for row in rows:
        if len(row) > 1:
            assert sum(sizes[index][0] for index in row) <= capacity[0]
            assert sum(sizes[index][1] for index in row) <= capacity[1]


def test_assign_rows_fills_gaps_with_smaller_items():
    assert assign_rows([(3, 0), (6, 0), (4, 0), (7, 0)], (10, 0)) == [[3, 0], [1, 2]]
