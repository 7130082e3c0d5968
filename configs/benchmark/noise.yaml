# Do the ranges and the scores hold? Generated tables, whose wrong labels are in the table, so that no run is told of them.
# Frauds are shifted in each of four columns, and the classes separate with a signal of 2.5. On a plateau, the shifted
# rows and the others are each fraud with a fixed chance. Uneven noise has twice as many false alarms as missed frauds.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
  told which errors exist: nrgl_lightning.benchmark.users.Told
seeds: [3, 4, 5]
datasets:
  0.1%, separate: {<<: &common {in_table: true, fractions: [0.4, 0.1, 0.5]}, generated: {prevalence: 0.001, signal: 2.5}}
  0.1%, weak: {<<: *common, generated: {prevalence: 0.001, signal: 0.7}, methods: [NRGL]}
  0.1%, half unseen: {<<: *common, generated: {prevalence: 0.001, signal: 2.5, unseen: 0.5}, methods: [NRGL]}
  1%, separate: {<<: *common, generated: {prevalence: 0.01, signal: 2.5}}
  1%, weak: {<<: *common, generated: {prevalence: 0.01, signal: 0.7}, methods: [NRGL]}
  1%, half unseen: {<<: *common, generated: {prevalence: 0.01, signal: 2.5, unseen: 0.5}, methods: [NRGL]}
  10%, separate: {<<: *common, generated: {prevalence: 0.1, signal: 2.5}}
  10%, weak: {<<: *common, generated: {prevalence: 0.1, signal: 0.7}, methods: [NRGL]}
  10%, half unseen: {<<: *common, generated: {prevalence: 0.1, signal: 2.5, unseen: 0.5}, methods: [NRGL]}
  50%, separate: {<<: *common, generated: {prevalence: 0.5, signal: 2.5}}
  50%, weak: {<<: *common, generated: {prevalence: 0.5, signal: 0.7}, methods: [NRGL]}
  50%, half unseen: {<<: *common, generated: {prevalence: 0.5, signal: 2.5, unseen: 0.5}, methods: [NRGL]}
  10%, very weak: {<<: *common, generated: {prevalence: 0.1, signal: 0.3}, methods: [NRGL]}
  plateaus of 0.4% and 50%: {<<: *common, generated: {prevalence: 0.04, signal: 2.5, plateaus: [0.004, 0.5]}, methods: [NRGL]}
  plateaus of 5% and 35%: {<<: *common, generated: {prevalence: 0.15, signal: 2.5, plateaus: [0.05, 0.35]}, methods: [NRGL]}
  plateaus of 10% and 70%: {<<: *common, generated: {prevalence: 0.2, signal: 2.5, plateaus: [0.1, 0.7]}, methods: [NRGL]}
  plateaus of 20% and 80%: {<<: *common, generated: {prevalence: 0.3, signal: 2.5, plateaus: [0.2, 0.8]}, methods: [NRGL]}
  plateaus of 10% and 80%: {<<: *common, generated: {prevalence: 0.05, signal: 2.5, plateaus: [0.1, 0.8]}, methods: [NRGL]}
  plateaus of 5% and 90%: {<<: *common, generated: {prevalence: 0.1, signal: 2.5, plateaus: [0.05, 0.9]}, methods: [NRGL]}
  plateaus of 30% and 60%: {<<: *common, generated: {prevalence: 0.1, signal: 2.5, plateaus: [0.3, 0.6]}, methods: [NRGL]}
noise:
  uniform: [0, 0.1, 0.2]
  missed: [0.3, 0.8]
  uneven: [0.2]
metrics: [held/all, corrected_for_noise, test/claimed_calibration_error, error/normal_as_anomaly, error/anomaly_as_normal, audit/changed, audit/false_alarm_recall]
