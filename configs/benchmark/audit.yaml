# Finding flipped labels: `nrgl audit` against cleanlab over the like-for-like trees, on the same labels.
# Where the flipped labels are in the table, NRGL is not told which kind of error exists. cleanlab is never told.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  cleanlab: nrgl_lightning.baselines.cleanlab.Cleanlab
seeds: [3, 4, 5]
datasets:
  yelp: {source: yelp}
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
  yelp, in the table: {source: yelp, in_table: true, methods: [NRGL]}
  tolokers, in the table: {source: tolokers, in_table: true, methods: [NRGL]}
  amazon_upu, in the table: {source: $NRGL_DATA/amazon_upu.npz, in_table: true, methods: [NRGL]}
noise:
  uniform: [0.1, 0.3]
  missed: [0.3]
metrics: [audit/average_precision, audit/precision, audit/recall, audit/anomalies_changed]
