"""Carry pretrained weights over to a variant."""
