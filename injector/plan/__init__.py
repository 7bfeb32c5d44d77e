"""Turn a request into file changes, then show, apply and verify them."""
