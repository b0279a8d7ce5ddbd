"""The report: one HTML file that opens from disk, and the summaries for terminals and notebooks."""
