# Finding flipped labels: `nrgl audit` against cleanlab over the like-for-like trees, on the same labels.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  cleanlab: nrgl_lightning.baselines.cleanlab.Cleanlab
datasets:
  yelp: {source: yelp}
  tolokers: {source: tolokers}
  amazon_upu: {source: $NRGL_DATA/amazon_upu.npz}
noise:
  uniform: [0.1, 0.3]
  missed: [0.3]
metrics: [audit/average_precision, audit/precision, audit/recall, audit/anomalies_changed]
