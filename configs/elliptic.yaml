# The default recipe is the constructors' defaults, the same for every graph.
data:
  source: elliptic
  split: temporal
  fractions: [0.5, 0.15, 0.35]
