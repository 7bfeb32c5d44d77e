"""Edits to Python source, each with an exact inverse."""
