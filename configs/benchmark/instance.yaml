# Wrong labels that depend on the features, which the default recipe's model of noise does not allow for.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  like-for-like trees: nrgl_lightning.baselines.folded_trees.FoldedTrees
datasets:
  yelp: {source: yelp}
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
noise:
  instance: [0.3]
