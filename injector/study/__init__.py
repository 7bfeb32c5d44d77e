"""Train several models over several seeds, and compare them."""
