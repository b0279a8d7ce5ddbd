"""From sound rows to trips: logs by way of spills on disk, and trip tables."""
