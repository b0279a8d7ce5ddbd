"""Trips: how fixes become them, and how they are selected and stored."""
