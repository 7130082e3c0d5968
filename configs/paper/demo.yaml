# NRGL as published. Add --data.noise_rate 0.1, 0.2 or 0.3 for the paper's experiments.
data:
  source: demo
  noise_rate: 0.2
  clean_validation: true
model:
  network: nrgl_lightning.nn.paper.PaperNetwork
  encoder: {class_path: nrgl_lightning.nn.encoder.StandardEncoder, init_args: {scale: 0.15}}
  learning_rate: 0.01
  contrastive_rate: 0.01
  contrastive_share: 1.0
  weight_decay: 0.0
  averaging: 0.0
  sampler_strength: 1.0
  noise_correction: false
  learn_from_validation: false
  boosted_trees: false
  patience: null
percentile:
  init_args: {horizon: 50, final: 0.5}
confidence:
  init_args: {horizon: 50, final: 0.5}
trainer:
  max_epochs: 50
