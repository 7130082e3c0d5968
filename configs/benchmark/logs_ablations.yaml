# The default recipe on logs without each of its parts in turn, with half of the fraud missed.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  no history features:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {encoder: {class_path: BinnedEncoder, init_args: {history: false}}}
  no past labels:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {encoder: {class_path: BinnedEncoder, init_args: {past_labels: false}}, network: {class_path: GatedNetwork, init_args: {event_inputs: [gap, amount]}}}
  no noise correction:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {noise_correction: false}
  no trees:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false}
  no trees, no past events:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, network: {class_path: GatedNetwork, init_args: {event_inputs: []}}}
  no trees, no contrastive step:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {boosted_trees: false, contrastive_rate: 0}
datasets:
  handbook:
    source: $NRGL_DATA/logs/handbook.parquet
    link_by: [customer, terminal]
    label_delay: 7d
    fractions: [0.6, 0.15, 0.25]
    seeds: [0]
  bitcoin_otc:
    source: $NRGL_DATA/logs/bitcoin_otc.parquet
    parties: [rater, ratee]
    label_delay: 7d
    fractions: [0.6, 0.15, 0.25]
  sffsd:
    source: $NRGL_DATA/logs/sffsd.parquet
    link_by: [payer, payee, location, type]
    label_delay: "2000"
    fractions: [0.6, 0.15, 0.25]
  talkingdata:
    source: $NRGL_DATA/logs/talkingdata.parquet
    link_by: [ip, app, channel]
    label_delay: 6h
    fractions: [0.6, 0.15, 0.25]
noise:
  missed: [0.5]
metrics: [test/average_precision]
