"""A scripted stand-in for the learned checker, and graphs for the tests of verification."""

from types import SimpleNamespace

from hypothesis import strategies as st

from grasame_dgl.fact_checking.verdicts import MODEL_VERDICTS

OWNS = ("Acme", "owns", "Bolt")
UNUSUAL_VALUES = [
    "221B Baker St., Flat 2",
    "https://example.org/a_b?x=1&y=2#top",
    "ops_team@example.com",
    "C:\\Program Files\\my_app",
    "/var/log/app_1.log",
    "etl_daily",
    "MAX_RETRIES",
    "192.0.2.1",
    "v2.10.3-rc1",
    "10-20",
    "-40",
    "−3.5 °C",
    "1e-9",
    "09:05",
    "2024-02-29",
    "2024-02-29T09:05:00Z",
    "+44 20 7946 0958",
    "$1,200.50",
    "<5 mg",
    "C++",
    "AB-",
    "Acme Inc.",
    "Yahoo!",
    "Who? What. Why",
    "Bora Bora",
    "Her",
    "東京",
    "Иван Петров",
    "محمد",
    "हिन्दी",
    "{tail}",
    "\\1",
    "?",
    "_",
    "false",
    "long " * 300 + "name",
]
RELATIONS = ["owns", "REPORTS_TO", "birthYear", "weight (kg)", "does not treat", "ipAddress"]
_values = st.sampled_from(UNUSUAL_VALUES)
UNUSUAL_GRAPHS = st.lists(
    st.tuples(_values, st.sampled_from(RELATIONS), _values), min_size=1, max_size=12
)


class ScriptedChecker:
    """Predicts "stated" and no addition, unless the test has scripted another result.

    Attributes:
        verdicts: The verdict for a (text, triple) pair.
        additions: The texts that add a claim.
        confidence: The probability of each scripted verdict.
        passages: Every (triples, text) input so far.
    """

    def __init__(self):
        self.verdicts, self.additions, self.passages = {}, set(), []
        self.confidence = 0.9992

    def predict_passages(self, passages, observer):
        self.passages += passages
        return (self._predict_passage(*passage) for passage in passages)

    def _predict_passage(self, triples, text):
        verdicts = [self.verdicts.get((text, triple), "stated") for triple in triples]
        return SimpleNamespace(
            verdict_probabilities=[
                [self.confidence if name == verdict else 0.05 for name in MODEL_VERDICTS]
                for verdict in verdicts
            ],
            addition_probability=float(text in self.additions),
        )
