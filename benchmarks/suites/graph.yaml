title: What the graph adds to the default recipe, on WebNLG v2.1
data: webnlg
compared: true
rows:
  - {name: GraSAME + LoRA (our default), form: default, settings: {faithful: true}}
  - {name: With no edges (control), form: default, settings: {faithful: true, edges: none}}
  - {name: LoRA alone, form: lora, settings: {faithful: true}}
