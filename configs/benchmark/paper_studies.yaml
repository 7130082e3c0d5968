# The paper's other studies, at 20% flips: its α, its edge weights, its epochs, and an oracle for GCN.
methods:
  NRGL, paper: nrgl_lightning.baselines.nrgl.PaperRecipe # α = 0.1
  α = 0.05: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {alpha: 0.05}}
  α = 0.2: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {alpha: 0.2}}
  α = 0.5: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {alpha: 0.5}}
  α = 1: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {alpha: 1.0}}
  GCN: {class_path: nrgl_lightning.baselines.gcn.GCN, init_args: {learning_rate: 0.003}}
  GCN, like edges only (oracle):
    class_path: nrgl_lightning.benchmark.studies.OracleGCN
    init_args: {learning_rate: 0.003}
seeds: [3, 4, 5]
datasets:
  yelp: {source: yelp, relations: [net_rur], clean_validation: true}
  elliptic: {source: elliptic_labelled, split: random, clean_validation: true}
  tolokers: {source: tolokers, clean_validation: true}
noise:
  uniform: [0.2]
metrics:
  - test/auroc
  - edges/like_weight
  - edges/unlike_weight
  - edges/anomaly_like_share_all
  - edges/anomaly_like_share_high_weight
  - edges/anomaly_like_share_low_weight
studies: true
