# The default recipe against two peers, on seven event logs that are cut at 75% of their labelled rows.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  no network:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, network: none}
  velocity trees:
    class_path: nrgl_lightning.baselines.velocity_trees.VelocityTrees
    init_args:
      windows: &windows
        customer: [1d, 7d, 30d]
        rater: [1d, 7d, 90d]
        payer: [10, 100, 2000]
        ip: [1h, 6h, 24h]
        accountNumber: [1h, 1d, 30d]
        user: [1h, 1d, 30d]
        importer: [7d, 30d, 180d]
  one seed: # of the velocity trees, which is the measure of speed
    class_path: nrgl_lightning.baselines.velocity_trees.VelocityTrees
    init_args: {windows: *windows, models: 1}
  CatBoost:
    class_path: nrgl_lightning.baselines.velocity_trees.VelocityCatBoost
    init_args:
      windows: *windows
seeds: [3, 4, 5]
datasets:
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
  cards:
    source: $NRGL_DATA/cards/transactions.csv.gz
    labels: $NRGL_DATA/cards/reports.csv.gz
    id_column: eventId
    time_column: transactionTime
    amount_column: transactionAmount
    link_by: [accountNumber, merchantId]
    category_columns: [mcc, merchantCountry, posEntryMode]
  wiki:
    source: $NRGL_DATA/logs/wiki.parquet
    link_by: [user, page]
    label_delay: 1d
    drop_columns: [label_time, truth]
  customs:
    source: $NRGL_DATA/logs/customs.parquet
    link_by: [importer, declarant, seller]
    label_delay: 1d
  handbook:
    source: $NRGL_DATA/logs/handbook.parquet
    link_by: [customer, terminal]
    label_delay: 7d
noise:
  missed: [0, 0.5]
metrics: [test/average_precision, test/auroc, cpu_seconds]
