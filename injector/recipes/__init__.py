"""Recipes as files: reading one, finding what it needs, and building any choice of its steps."""
