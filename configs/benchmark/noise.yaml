# Do the estimates of noise hold? Generated tables, whose frauds are shifted in each of four columns.
# With a signal of 2.5 and no unseen fraud, the classes separate.
methods:
  NRGL: nrgl_lightning.baselines.nrgl.Recipe
datasets:
  0.1%, separate: {generated: {prevalence: 0.001, signal: 2.5, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  0.1%, weak: {generated: {prevalence: 0.001, signal: 0.7, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  0.1%, half unseen: {generated: {prevalence: 0.001, signal: 2.5, unseen: 0.5, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  1%, separate: {generated: {prevalence: 0.01, signal: 2.5, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  1%, weak: {generated: {prevalence: 0.01, signal: 0.7, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  1%, half unseen: {generated: {prevalence: 0.01, signal: 2.5, unseen: 0.5, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  10%, separate: {generated: {prevalence: 0.1, signal: 2.5, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  10%, weak: {generated: {prevalence: 0.1, signal: 0.7, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  10%, half unseen: {generated: {prevalence: 0.1, signal: 2.5, unseen: 0.5, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  50%, separate: {generated: {prevalence: 0.5, signal: 2.5, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  50%, weak: {generated: {prevalence: 0.5, signal: 0.7, unseen: 0, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
  50%, half unseen: {generated: {prevalence: 0.5, signal: 2.5, unseen: 0.5, frauds: 150}, fractions: [0.6, 0.2, 0.2]}
noise:
  uniform: [0, 0.1]
  missed: [0.3, 0.8]
metrics: [held/anomaly_as_normal, held/normal_as_anomaly, held/prevalence, error/anomaly_as_normal, width/anomaly_as_normal, audit/anomalies_changed]
