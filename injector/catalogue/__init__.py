"""What can be injected: the entries and their manifests."""
