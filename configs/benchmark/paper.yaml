# The paper's main table, under its protocol: only training labels are flipped. Choose data with --only.
# The baselines have their published settings, except for the learning rates, which paper_tuning.yaml chose.
methods:
  GCN: {class_path: nrgl_lightning.baselines.gcn.GCN, init_args: {learning_rate: 0.003}}
  GraphSAGE: {class_path: nrgl_lightning.baselines.graphsage.GraphSAGE, init_args: {learning_rate: 0.03}}
  NRGNN: {class_path: nrgl_lightning.baselines.nrgnn.NRGNN, init_args: {learning_rate: 0.03}}
  RTGNN: {class_path: nrgl_lightning.baselines.rtgnn.RTGNN, init_args: {learning_rate: 0.03}}
  FRAUDRE: {class_path: nrgl_lightning.baselines.fraudre.FRAUDRE, init_args: {learning_rate: 0.01}}
  AMNet: # no one rate suits it on both graphs
    class_path: nrgl_lightning.baselines.best_of.BestOf
    init_args:
      candidates:
        - {class_path: nrgl_lightning.baselines.amnet.AMNet, init_args: {learning_rate: 0.005}}
        - {class_path: nrgl_lightning.baselines.amnet.AMNet, init_args: {learning_rate: 0.05}}
  BWGNN: {class_path: nrgl_lightning.baselines.bwgnn.BWGNN, init_args: {learning_rate: 0.001}}
  NRGL, paper: nrgl_lightning.baselines.nrgl.PaperRecipe
  NRGL, paper, tuned: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {learning_rate: 0.003}}
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  tuned trees: nrgl_lightning.baselines.trees.TunedTrees
seeds: [3, 4, 5]
datasets:
  yelp: {source: yelp, relations: [net_rur], clean_validation: true}
  yelp, all relations: {source: yelp, clean_validation: true} # as the authors' script has it
  elliptic: {source: elliptic_labelled, split: random, clean_validation: true}
  elliptic, temporal: {source: elliptic, split: temporal, fractions: [0.5, 0.15, 0.35], clean_validation: true}
  tolokers: {source: tolokers, clean_validation: true}
noise:
  uniform: [0.1, 0.2, 0.3]
metrics: [test/auroc, test/macro_f1, test/macro_f1_in_hindsight, test/macro_f1_at_half]
