"""Read a checkout from its source alone, without importing it."""
