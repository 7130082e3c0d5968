# The default recipe is the constructors' defaults, the same for every graph.
data:
  source: yelp
