"""The result classes, and saving, loading and exporting them."""
