# What the sample of a log that is larger than memory costs. Handbook has 713,000 normal rows.
methods:
  all rows: nrgl_lightning.baselines.nrgl.Recipe
  100,000 normal rows: {class_path: nrgl_lightning.benchmark.users.Sampled, init_args: {max_rows: 400000}}
seeds: [3, 4, 5]
datasets:
  handbook: {source: $NRGL_DATA/logs/handbook.parquet, link_by: [customer, terminal], label_delay: 7d}
metrics: [test/average_precision, test/calibration_error, cpu_seconds]
