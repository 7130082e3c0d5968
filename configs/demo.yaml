# The default recipe is the constructors' defaults, the same for every graph.
data:
  source: demo
  noise_rate: 0.2
