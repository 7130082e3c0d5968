# The paper's main table, under its protocol: only training labels are flipped. Choose data with --only.
# NRGNN, RTGNN, FRAUDRE and AMNet take larger steps for fewer epochs than published, to suit a CPU.
methods:
  GCN: nrgl_lightning.baselines.gcn.GCN
  GraphSAGE: nrgl_lightning.baselines.graphsage.GraphSAGE
  NRGNN:
    class_path: nrgl_lightning.baselines.nrgnn.NRGNN
    init_args: {learning_rate: 0.01, max_epochs: 80}
  RTGNN:
    class_path: nrgl_lightning.baselines.rtgnn.RTGNN
    init_args: {learning_rate: 0.01, max_epochs: 40, validate_every: 5}
  FRAUDRE:
    class_path: nrgl_lightning.baselines.fraudre.FRAUDRE
    init_args: {batch_size: 1024, max_epochs: 30}
  AMNet:
    class_path: nrgl_lightning.baselines.amnet.AMNet
    init_args: {learning_rate: 0.005, max_epochs: 100}
  BWGNN: nrgl_lightning.baselines.bwgnn.BWGNN
  NRGL, paper: nrgl_lightning.baselines.nrgl.PaperRecipe
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  tuned trees: nrgl_lightning.baselines.trees.TunedTrees
datasets:
  yelp: {source: yelp, relations: [net_rur], clean_validation: true}
  elliptic: {source: elliptic_labelled, clean_validation: true}
  elliptic, temporal: {source: elliptic, split: temporal, fractions: [0.5, 0.15, 0.35], clean_validation: true}
  tolokers: {source: tolokers, clean_validation: true}
noise:
  uniform: [0.1, 0.2, 0.3]
metrics: [test/auroc, test/macro_f1, test/macro_f1_at_half]
