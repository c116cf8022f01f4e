# The settings of each scale. A row starts from the preset that its `form` names; then `all`, the
# scale's entry for that form, the row's settings and --set are applied in that order.
#
# Faithful decoding is off unless a row enables it, so that rows compare models, not decoders.
smoke:
  max_test_graphs: 40
  all: {epochs: 1, max_train_graphs: 48, max_dev_graphs: 8, max_target_tokens: 96, faithful: false}

screen:
  max_test_graphs: 500
  all: {model: google-t5/t5-small, epochs: 1, max_train_graphs: 1400, max_dev_graphs: 8, faithful: false}

laptop:
  all: {model: google-t5/t5-small, epochs: 2, faithful: false}

paper:
  all: {model: google-t5/t5-large, faithful: false}
  presets: {frozen: paper, full: paper, default: large, lora: large}
  forms:
    full: {tuning: full, gnn: none, t5_lr: 3.0e-5}  # Table 8
    lora: {gnn: none}
