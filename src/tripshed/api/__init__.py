"""The public functions: they read inputs, call an analysis and hand back a result."""
