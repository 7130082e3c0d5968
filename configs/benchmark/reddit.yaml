# A graph that played no part in choosing the default recipe, and on which every method is weak.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  tuned trees: nrgl_lightning.baselines.trees.TunedTrees
datasets:
  reddit: {source: reddit}
noise:
  uniform: [0, 0.1, 0.3]
  missed: [0.3]
  instance: [0.3]
