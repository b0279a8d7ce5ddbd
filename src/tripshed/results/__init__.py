"""Results as users hold them: saved, loaded and exported."""
