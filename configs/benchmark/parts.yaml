# The paper's parts in the default network, which is trained without the trees so that their effect shows.
# Three methods leave a part out. The other three let a part act that the defaults keep from the label loss.
methods:
  network:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, refit: false}
  no contrastive step:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, refit: false, contrastive_rate: 0}
  no label division:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, refit: false, label_division: false}
  no weighted sampler:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, refit: false, sampler_strength: 0}
  division weights:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, refit: false, division_weights: true}
  balanced loss:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, refit: false, balanced_loss: true}
  label gates:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, refit: false, network: {class_path: GatedNetwork, init_args: {label_gates: true}}}
seeds: [3, 4, 5]
datasets:
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
  tolokers, few labels: {source: tolokers, fractions: [0.02, 0.01, 0.97]}
  amazon_upu, few labels: {source: $NRGL_DATA/amazon_upu.npz, fractions: [0.02, 0.01, 0.97]}
  bitcoin_otc:
    source: $NRGL_DATA/logs/bitcoin_otc.parquet
    parties: [rater, ratee]
    label_delay: 7d
  wiki:
    source: $NRGL_DATA/logs/wiki.parquet
    link_by: [user, page]
    label_delay: 1d
    drop_columns: [label_time, truth]
noise:
  uniform: [0.2]
metrics: [test/average_precision, test/auroc]
