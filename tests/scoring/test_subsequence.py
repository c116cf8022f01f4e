import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.rouge.rouge import Rouge, my_lcs

from grasame_dgl.scoring.metrics import RougeL
from grasame_dgl.scoring.subsequence import SubsequenceMatcher

token_lists = st.lists(st.sampled_from("abcde"), max_size=80)
texts = token_lists.map(" ".join)


@given(token_lists, token_lists)
def test_lcs_length_equals_that_of_dynamic_programming(first, second):
    assert SubsequenceMatcher(first).compute_lcs_length(second) == my_lcs(first, second)


@given(texts.filter(bool), st.lists(texts, min_size=1, max_size=3))
def test_rouge_l_equals_the_coco_scorer(hypothesis, references):
    expected = 100 * Rouge().calc_score([hypothesis], references)
    assert RougeL().of_one(hypothesis, references) == pytest.approx(expected)
