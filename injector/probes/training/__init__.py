"""The probes of `compare`: they drive the target's own trainer, with the user's own ultralytics settings."""
