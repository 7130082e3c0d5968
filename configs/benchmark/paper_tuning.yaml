# How paper.yaml's learning rates were chosen: each method's published one and a few more, on validation nodes.
methods:
  GCN 0.001: {class_path: nrgl_lightning.baselines.gcn.GCN, init_args: {learning_rate: 0.001}}
  GCN 0.003: {class_path: nrgl_lightning.baselines.gcn.GCN, init_args: {learning_rate: 0.003}}
  GCN 0.01: {class_path: nrgl_lightning.baselines.gcn.GCN, init_args: {learning_rate: 0.01}}
  GCN 0.03: {class_path: nrgl_lightning.baselines.gcn.GCN, init_args: {learning_rate: 0.03}}
  GraphSAGE 0.003: {class_path: nrgl_lightning.baselines.graphsage.GraphSAGE, init_args: {learning_rate: 0.003}}
  GraphSAGE 0.01: {class_path: nrgl_lightning.baselines.graphsage.GraphSAGE, init_args: {learning_rate: 0.01}}
  GraphSAGE 0.03: {class_path: nrgl_lightning.baselines.graphsage.GraphSAGE, init_args: {learning_rate: 0.03}}
  GraphSAGE 0.1: {class_path: nrgl_lightning.baselines.graphsage.GraphSAGE, init_args: {learning_rate: 0.1}}
  NRGNN 0.001: {class_path: nrgl_lightning.baselines.nrgnn.NRGNN, init_args: {learning_rate: 0.001}}
  NRGNN 0.003: {class_path: nrgl_lightning.baselines.nrgnn.NRGNN, init_args: {learning_rate: 0.003}}
  NRGNN 0.01: {class_path: nrgl_lightning.baselines.nrgnn.NRGNN, init_args: {learning_rate: 0.01}}
  NRGNN 0.03: {class_path: nrgl_lightning.baselines.nrgnn.NRGNN, init_args: {learning_rate: 0.03}}
  NRGNN 0.1: {class_path: nrgl_lightning.baselines.nrgnn.NRGNN, init_args: {learning_rate: 0.1}}
  RTGNN 0.001: {class_path: nrgl_lightning.baselines.rtgnn.RTGNN, init_args: {learning_rate: 0.001}}
  RTGNN 0.003: {class_path: nrgl_lightning.baselines.rtgnn.RTGNN, init_args: {learning_rate: 0.003}}
  RTGNN 0.01: {class_path: nrgl_lightning.baselines.rtgnn.RTGNN, init_args: {learning_rate: 0.01}}
  RTGNN 0.03: {class_path: nrgl_lightning.baselines.rtgnn.RTGNN, init_args: {learning_rate: 0.03}}
  RTGNN 0.1: {class_path: nrgl_lightning.baselines.rtgnn.RTGNN, init_args: {learning_rate: 0.1}}
  FRAUDRE 0.001: {class_path: nrgl_lightning.baselines.fraudre.FRAUDRE, init_args: {learning_rate: 0.001}}
  FRAUDRE 0.003: {class_path: nrgl_lightning.baselines.fraudre.FRAUDRE, init_args: {learning_rate: 0.003}}
  FRAUDRE 0.01: {class_path: nrgl_lightning.baselines.fraudre.FRAUDRE, init_args: {learning_rate: 0.01}}
  FRAUDRE 0.03: {class_path: nrgl_lightning.baselines.fraudre.FRAUDRE, init_args: {learning_rate: 0.03}}
  AMNet 0.0005: {class_path: nrgl_lightning.baselines.amnet.AMNet, init_args: {learning_rate: 0.0005}}
  AMNet 0.0015: {class_path: nrgl_lightning.baselines.amnet.AMNet, init_args: {learning_rate: 0.0015}}
  AMNet 0.005: {class_path: nrgl_lightning.baselines.amnet.AMNet, init_args: {learning_rate: 0.005}}
  AMNet 0.015: {class_path: nrgl_lightning.baselines.amnet.AMNet, init_args: {learning_rate: 0.015}}
  AMNet 0.05: {class_path: nrgl_lightning.baselines.amnet.AMNet, init_args: {learning_rate: 0.05}}
  BWGNN 0.001: {class_path: nrgl_lightning.baselines.bwgnn.BWGNN, init_args: {learning_rate: 0.001}}
  BWGNN 0.003: {class_path: nrgl_lightning.baselines.bwgnn.BWGNN, init_args: {learning_rate: 0.003}}
  BWGNN 0.01: {class_path: nrgl_lightning.baselines.bwgnn.BWGNN, init_args: {learning_rate: 0.01}}
  BWGNN 0.03: {class_path: nrgl_lightning.baselines.bwgnn.BWGNN, init_args: {learning_rate: 0.03}}
  NRGL 0.001: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {learning_rate: 0.001}}
  NRGL 0.003: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {learning_rate: 0.003}}
  NRGL 0.01: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {learning_rate: 0.01}}
  NRGL 0.03: {class_path: nrgl_lightning.baselines.nrgl.PaperRecipe, init_args: {learning_rate: 0.03}}
datasets:
  yelp: {source: yelp, relations: [net_rur], clean_validation: true}
  tolokers: {source: tolokers, clean_validation: true}
noise:
  uniform: [0.2]
seeds: [100]
metrics: [val/auroc, best_epoch]
