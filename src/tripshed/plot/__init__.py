"""Descriptions of maps and charts, which both the report and `Result.plot` draw."""
