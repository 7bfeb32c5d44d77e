"""Carry the tensors of a checkpoint over to a model with other rows."""
