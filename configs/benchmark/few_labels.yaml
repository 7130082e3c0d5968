# A twentieth of the usual training and validation labels, where the contrastive step might earn its place.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  no contrastive step:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {contrastive_rate: 0}
  no weighted sampler:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {sampler_strength: 0}
  like-for-like trees: nrgl_lightning.baselines.folded_trees.FoldedTrees
datasets:
  tolokers: {source: tolokers, fractions: [0.02, 0.01, 0.97]}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz, fractions: [0.02, 0.01, 0.97]}
noise:
  uniform: [0.1]
metrics: [test/auroc, test/average_precision]
