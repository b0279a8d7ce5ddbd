"""A comparison of periods in the report. `chapter` lays it out."""
