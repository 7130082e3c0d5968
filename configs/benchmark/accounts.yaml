# Accounts with timed transfers, split at random. The trees get flows and their partners' means.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  trees on flows: nrgl_lightning.baselines.folded_trees.FoldedTrees
seeds: [3, 4, 5]
datasets:
  ethereum: {source: $NRGL_DATA/logs/ethereum_accounts.parquet, edges: $NRGL_DATA/logs/ethereum_transfers.parquet}
  amlsim: {source: $NRGL_DATA/logs/amlsim_accounts.parquet, edges: $NRGL_DATA/logs/amlsim_transfers.parquet}
metrics: [test/auroc, test/average_precision]
