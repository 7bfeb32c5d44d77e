"""Heatmaps: where trained models look in some images."""
