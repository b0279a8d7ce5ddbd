"""Names for groups of trip ends, for single spots, for streets and for the city. All offline."""
