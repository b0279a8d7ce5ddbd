"""Scores for any zoning: the trips that its zones keep, against chance, distance and k-means."""
