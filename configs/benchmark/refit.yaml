# What the refit is worth: the model that `nrgl fit` saves, with and without it, on the last quarter of each log.
methods:
  refitted: nrgl_lightning.benchmark.users.Deployed
  backtest only: {class_path: nrgl_lightning.benchmark.users.Deployed, init_args: {refit: false}}
seeds: [3, 4, 5]
datasets:
  bitcoin_otc: {source: $NRGL_DATA/logs/bitcoin_otc.parquet, parties: [rater, ratee], label_delay: 7d}
  sffsd: {source: $NRGL_DATA/logs/sffsd.parquet, link_by: [payer, payee, location, type], label_delay: "2000"}
  talkingdata: {source: $NRGL_DATA/logs/talkingdata.parquet, link_by: [ip, app, channel], label_delay: 6h}
  handbook: {source: $NRGL_DATA/logs/handbook.parquet, link_by: [customer, terminal], label_delay: 7d, seeds: [3]}
metrics: [test/average_precision, test/calibration_error, cpu_seconds]
