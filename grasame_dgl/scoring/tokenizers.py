"""The protocols' tokenizers. Each maps texts to texts whose tokens are separated by spaces."""

import re
from collections.abc import Callable, Sequence

from grasame_dgl.scoring.java import run_java

type Tokenizer = Callable[[Sequence[str]], list[str]]

_PTB_PUNCTUATION = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"])


def skip_tokenization(texts: Sequence[str]) -> list[str]:
    """Return `texts` unchanged, for a metric that tokenizes internally."""
    return list(texts)


def tokenize_at_symbols(texts: Sequence[str]) -> list[str]:
    """Lowercase, and make every character except letters, digits and `_` a separate token."""
    return [" ".join(re.findall(r"\w+|\S", text.lower())) for text in texts]


def tokenize_penn_treebank(texts: Sequence[str]) -> list[str]:
    """Apply Stanford CoreNLP 3.4.1, lowercase and drop punctuation, as the COCO scorer does.

    Raises:
        MetricUnavailableError: Java is not installed, or fails.
    """
    lines = run_java(
        "tokenizer/stanford-corenlp-3.4.1.jar",
        ["edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"],
        texts,
    )
    return [
        " ".join(token for token in line.rstrip().split(" ") if token not in _PTB_PUNCTUATION)
        for line in lines
    ]


def tokenize_nltk(texts: Sequence[str]) -> list[str]:
    """Apply `nltk.word_tokenize` with an untrained sentence splitter, which needs no download."""
    from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer

    split_sentences, split_words = PunktSentenceTokenizer().tokenize, NLTKWordTokenizer().tokenize
    return [
        " ".join(word for sentence in split_sentences(text) for word in split_words(sentence))
        for text in texts
    ]
