import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import TINY_BERT
from transformers import AutoTokenizer

from grasame_dgl.bert_mk import Linker
from grasame_dgl.bert_mk.text.encoding.tokenization import NO_ENTITY, WindowTokenizer

TOKENIZER = AutoTokenizer.from_pretrained(TINY_BERT)


def test_entity_attaches_to_first_subword_and_special_tokens_stay_text():
    tokenizer = WindowTokenizer(TOKENIZER, 64, Linker([["simvastatin"]]))
    token_ids, entity_ids = tokenizer.tokenize_text("[SEP] simvastatin").tokens.T
    assert TOKENIZER.sep_token_id not in token_ids
    (position,) = np.flatnonzero(entity_ids != NO_ENTITY)
    assert TOKENIZER.decode(token_ids[position:]) == "simvastatin"


@given(st.integers(1, 300), st.integers(16, 64))
def test_windows_cover_every_token_with_context(token_count, max_tokens):
    tokenizer = WindowTokenizer(TOKENIZER, max_tokens, Linker([]))
    tokens = np.arange(token_count).repeat(2).reshape(-1, 2)
    windows, positions = tokenizer.split_windows(tokens, range(token_count))
    assert max(map(len, windows)) <= max_tokens
    for token, (window, position) in enumerate(positions):
        assert windows[window][position, 0] == token
        margin = min(position - 1, len(windows[window]) - 2 - position)
        assert margin >= min(token, token_count - 1 - token, tokenizer.max_length // 8 - 1)


def test_markers_enclose_nested_and_adjacent_mentions():
    tokenizer = WindowTokenizer(TOKENIZER, 64, Linker([]))
    tokens = tokenizer.tokenize_text("a b c").tokens
    tokens, positions = tokenizer.insert_markers(tokens, [(2, 3), (0, 2), (1, 2)])
    assert "".join(TOKENIZER.convert_ids_to_tokens(tokens[:, 0])) == "@a@b$$@c$"
    assert positions == [(6, 8), (0, 4), (2, 5)]
