# The default recipe without each of its parts in turn. parts.yaml has the paper's steps.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  no trees:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false}
  no structure augmentation:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {structure_augmentation: false}
  no noise correction:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {noise_correction: false}
  no validation labels:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {learn_from_validation: false}
  one member:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {folds: 1}
  no neighbour columns:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {features: []}
  no fine bins:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {encoder: {class_path: BinnedEncoder, init_args: {levels: []}}}
seeds: [3, 4, 5]
datasets:
  yelp: {source: yelp}
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
noise:
  uniform: [0.3]
metrics: [test/auroc, test/average_precision]
