"""Noticing that a table or its history is no longer written, or no longer looks, as the training table did."""
