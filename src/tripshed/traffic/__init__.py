"""Trips and speeds on each direction of each road, from the trips matched to the roads."""
