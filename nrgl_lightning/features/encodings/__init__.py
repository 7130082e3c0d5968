"""How common each value was in training and how often it was fraud, without a row's own label."""
