# The paper's two ablations. Its first drops both the edge weights and the contrastive step, so a third drops just that.
methods:
  NRGL, paper: nrgl_lightning.baselines.nrgl.PaperRecipe
  no structure augmentation:
    class_path: nrgl_lightning.baselines.nrgl.PaperRecipe
    init_args: {structure_augmentation: false}
  no label division:
    class_path: nrgl_lightning.baselines.nrgl.PaperRecipe
    init_args: {label_division: false}
  no contrastive step:
    class_path: nrgl_lightning.baselines.nrgl.PaperRecipe
    init_args: {contrastive_step: false}
seeds: [3, 4, 5]
datasets:
  yelp: {source: yelp, relations: [net_rur], clean_validation: true}
  elliptic: {source: elliptic_labelled, split: random, clean_validation: true}
  tolokers: {source: tolokers, clean_validation: true}
noise:
  uniform: [0.1, 0.2, 0.3]
metrics: [test/auroc, test/macro_f1]
