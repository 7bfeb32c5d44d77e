"""`add best.pt` and `add model.yaml`: find what a stored model needs, and supply just that."""
