"""Splits, injected noise, label division and noise rates, as pure functions on tensors."""
