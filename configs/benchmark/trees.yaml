# The default recipe against tuned trees, with noisy validation labels.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  tuned trees: nrgl_lightning.baselines.trees.TunedTrees
  trees, no graph:
    class_path: nrgl_lightning.baselines.trees.TunedTrees
    init_args: {graph: false}
datasets:
  yelp: {source: yelp}
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
noise:
  uniform: [0, 0.1, 0.3]
  missed: [0.3]
