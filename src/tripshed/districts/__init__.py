"""Districts, trip purpose and conformance with a plan (DEUC; Sensors 19:461, 2019)."""
