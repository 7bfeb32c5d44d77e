"""Read model yamls, and write variants of them."""
