from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.graph.target_tree import TargetTree
from grasame_dgl.graph.vocabulary import EOS_ID

REFERENCES = st.lists(st.integers(2, 4), max_size=5).map(lambda token_ids: [*token_ids, EOS_ID])


@given(st.lists(REFERENCES, min_size=1, max_size=6))
def test_each_token_is_predicted_by_the_unique_node_of_its_prefix(references):
    tree = TargetTree.from_references(references)
    token_ids, depths, subtree_ends = tree.nodes.T

    def get_prefix(node):
        return tuple(token_ids[index] for index in range(1, node + 1) if node < subtree_ends[index])

    expected = sorted(
        (tuple(reference[:position]), token_id)
        for reference in references
        for position, token_id in enumerate(reference)
    )
    assert sorted((get_prefix(node), token_id) for node, token_id in tree.labels) == expected
    assert [len(get_prefix(node)) for node in range(len(tree))] == list(depths)
    assert len(tree) == len({prefix for prefix, _ in expected})
