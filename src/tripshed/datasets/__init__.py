"""A simulated city whose communities, corridors and districts are known."""
