"""Looking into a trained model: suspect labels, explanations and edge weights."""
