"""Users' files and tables in, checked trips, roads, places and polygons out."""
