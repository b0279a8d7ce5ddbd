"""The overview of demand: where and when trips start and end, from the trips alone."""
