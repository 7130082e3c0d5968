# The default recipe against LightGBM with the same labels, folds and noise-aware loss.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  like-for-like trees: nrgl_lightning.baselines.folded_trees.FoldedTrees
seeds: [3, 4, 5]
datasets:
  yelp: {source: yelp}
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
noise:
  uniform: [0, 0.1, 0.3]
  missed: [0.3]
