"""The seed sampler, the neighbour sampler, and the loader that joins them."""
