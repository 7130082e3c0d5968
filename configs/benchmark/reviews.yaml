# What re-checked labels are worth: 300 of them on the graphs, and 1,000 on JIRA, whose wrong labels are real.
methods:
  given labels: nrgl_lightning.baselines.nrgl.Recipe
  with reviews: nrgl_lightning.benchmark.checks.Reviewed
  trusted labels (oracle): nrgl_lightning.benchmark.checks.Trusted
  trees with checks: nrgl_lightning.benchmark.checks.CheckedTrees
  cleanlab with checks: nrgl_lightning.benchmark.checks.CheckedCleanlab
seeds: [3, 4, 5]
datasets:
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
  jira:
    source: $NRGL_DATA/jira.parquet
    truth_column: truth
    group_column: file
    noise: {uniform: [0]}
noise:
  instance: [0.3]
  selected: [0.5]
  uniform: [0.3]
metrics: [test/average_precision, test/calibration_error, dependence_found]
