"""Change in communities, patterns and districts between periods, tested against noise."""
