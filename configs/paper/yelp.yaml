data:
  source: yelp
  relations: [net_rur]
  merge_relations: true
  clean_validation: true
trainer:
  max_epochs: 50
