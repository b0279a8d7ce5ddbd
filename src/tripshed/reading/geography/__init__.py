"""Shapes from GIS, OpenStreetMap and GraphML files, brought to WGS84."""
