"""How communities, patterns and districts change between periods, set against chance."""
