"""What the cells of a row mean: numbers, names, times, positions and paths."""
