# A graph on which every method is weak.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  like-for-like trees: nrgl_lightning.baselines.folded_trees.FoldedTrees
seeds: [3, 4, 5]
datasets:
  reddit: {source: reddit}
noise:
  uniform: [0, 0.1, 0.3]
  missed: [0.3]
