"""Named features, and the fitted pipeline that makes them."""
