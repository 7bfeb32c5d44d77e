"""Pictures for a paper: a diagram of a model, and heatmaps of where it looks."""
