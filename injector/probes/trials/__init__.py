"""Put a built model through what training, validation and export will do to it."""
