# Two raw tables against trees on a join by hand, split 40/20/40 at random.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  joined trees: nrgl_lightning.baselines.joined_trees.JoinedTrees
seeds: [3, 4, 5]
datasets:
  baskets:
    source: $NRGL_DATA/baskets/baskets.parquet
    label_column: fraud_flag
    related: [{source: $NRGL_DATA/baskets/products.parquet, key: basket_ID, main_key: ID}]
metrics: [test/average_precision, test/auroc, cpu_seconds]
