# The default recipe on logs without each of its parts in turn, with half of the fraud missed.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  no network:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, network: none}
  no trees:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, boosted_trees: false}
  no network, no history:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, network: none, features: [Times]}
  no network, no past labels:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, network: none, features: [{class_path: History, init_args: {past_labels: false}}, Times]}
  no network, no history of other columns:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, network: none, features: [{class_path: History, init_args: {columns: false}}, Times]}
  no network, no times:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, network: none, features: [History]}
  no network, no noise correction:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, network: none, noise_correction: false}
  no trees, no past events:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, boosted_trees: false, network: {class_path: GatedNetwork, init_args: {event_inputs: []}}}
  no trees, no contrastive step:
    class_path: nrgl_lightning.baselines.nrgl.Recipe
    init_args:
      model:
        init_args: {refit: false, boosted_trees: false, contrastive_rate: 0}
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
noise:
  missed: [0.5]
metrics: [test/average_precision]
