# A twentieth of the usual training and validation labels.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  like-for-like trees: nrgl_lightning.baselines.folded_trees.FoldedTrees
seeds: [3, 4, 5]
datasets:
  tolokers: {source: tolokers, fractions: [0.02, 0.01, 0.97]}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz, fractions: [0.02, 0.01, 0.97]}
noise:
  uniform: [0.1]
metrics: [test/auroc, test/average_precision]
