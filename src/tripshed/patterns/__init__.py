"""Fuzzy travel patterns (TC-FDBSCAN; Liu, Bi, Hao, Gao and Tang 2021)."""
