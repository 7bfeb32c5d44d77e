"""The catalogue: one folder per entry, with its source and its manifest."""
