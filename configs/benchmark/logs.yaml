# The default recipe against velocity trees, on four event logs that are cut at 75% of their labelled rows.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  velocity trees:
    class_path: nrgl_lightning.baselines.velocity_trees.VelocityTrees
    init_args:
      windows: {customer: [1d, 7d, 30d], rater: [1d, 7d, 90d], payer: [10, 100, 2000], ip: [1h, 6h, 24h]}
seeds: [3, 4, 5]
datasets:
  handbook:
    source: $NRGL_DATA/logs/handbook.parquet
    link_by: [customer, terminal]
    label_delay: 7d
    seeds: [3]
  bitcoin_otc:
    source: $NRGL_DATA/logs/bitcoin_otc.parquet
    parties: [rater, ratee]
    label_delay: 7d
  sffsd:
    source: $NRGL_DATA/logs/sffsd.parquet
    link_by: [payer, payee, location, type]
    label_delay: "2000"
  talkingdata:
    source: $NRGL_DATA/logs/talkingdata.parquet
    link_by: [ip, app, channel]
    label_delay: 6h
noise:
  missed: [0, 0.5]
metrics: [test/average_precision, test/auroc, cpu_seconds]
