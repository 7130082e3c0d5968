"""Trained models and their checkpoints. Nothing here imports Lightning."""
