"""Communities on the road network (SCMiner; Liu, Hou and Yang 2022)."""
