# The training data of the built-in model and its checker. `python -m grasame_dgl.benchmarks.rebuild`
# finds the relative paths in its data directory.
graphs: 41000
exclude_relations_of: [rel2text/dev.jsonl, rel2text/test.jsonl]
datasets:
  - {data: open-domain, weight: 62, augment: 0.85}
  - {data: open-domain-composed, weight: 20, augment: 0.7}
  - {data: rel2text, weight: 16, augment: 0.7, faithful_only: true}
  - {data: dart-open, weight: 2, augment: 0.9, faithful_only: true, dev_graphs: 0}
