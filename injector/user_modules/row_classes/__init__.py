"""The parts of the reader in `kinds/rows.py`: what the source proposes, and the wrappers."""
