title: Ways to read the graph, against no edges, on triples that train lacks
data: webnlg-constrained
split: dev
disjoint: true
compared: true
rows:
  - {name: With no edges (control), form: default, settings: {edges: none}}
  - {name: GraSAME + LoRA (our default), form: default}
  - {name: "Into Q, K and V", form: default, settings: {guide: qkv}}
  - {name: Two convolutions a layer, form: default, settings: {depth: 2}}
  - {name: Typed edges (RGCN), form: default, settings: {gnn: rgcn}}
