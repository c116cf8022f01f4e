import numpy as np
import pytest
from support import TINY_BERT
from transformers import AutoTokenizer

from grasame_dgl.bert_mk import Linker
from grasame_dgl.bert_mk.text.encoding.tokenization import NO_ENTITY, WindowTokenizer
from grasame_dgl.bert_mk.text.tasks.pretraining import DenoisingFeaturizer


def test_corruption_has_the_documented_rates():
    tokenizer = AutoTokenizer.from_pretrained(TINY_BERT)
    featurizer = DenoisingFeaturizer(WindowTokenizer(tokenizer, 64, Linker([])), entity_count=100)
    window = np.full((20_002, 2), 7)
    window[[0, -1], 1] = NO_ENTITY
    example = featurizer.corrupt_window(window, np.random.default_rng(0))
    token_ids, entity_ids = example.encoder_input.windows[0][1:-1].T
    assert example.details == (3000, 20_000)
    assert (token_ids == tokenizer.mask_token_id).mean() == pytest.approx(0.12, abs=0.005)
    assert (entity_ids == NO_ENTITY).mean() == pytest.approx(0.15, abs=0.01)
    assert (~np.isin(entity_ids, [7, NO_ENTITY])).mean() == pytest.approx(0.05, abs=0.005)
