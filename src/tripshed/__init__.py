"""From raw taxi GPS logs to road communities, travel patterns and districts."""

__version__ = "0.1.0"
