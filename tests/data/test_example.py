import json

from grasame_dgl import Example

TRIPLES = (("New_York", "isPartOf", '"USA"'), ("Győr", "river", "Rába"))


def test_fingerprint_equals_value_stored_by_release_0_3():
    assert Example(TRIPLES).compute_fingerprint() == "a77e0d550e00039f"


def test_fingerprint_ignores_order_and_notation_but_not_content():
    fingerprint = Example(TRIPLES).compute_fingerprint()
    equivalent = Example((TRIPLES[1], ("New York", "is part of", "USA")))
    assert equivalent.compute_fingerprint() == fingerprint
    assert Example(TRIPLES[:1]).compute_fingerprint() != fingerprint


def test_record_has_stable_key_order_and_omits_absent_fields():
    # Runs hash the serialized records, so the key order is part of the run format.
    record = Example((("a", "b", "c"),), ("Text.",), "7", "City").to_record()
    assert json.dumps(record) == (
        '{"triples": [["a", "b", "c"]], "references": ["Text."], "id": "7", "category": "City"}'
    )
    assert list(Example(TRIPLES).to_record()) == ["triples", "references"]
