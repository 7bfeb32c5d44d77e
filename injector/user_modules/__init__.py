"""Turn a user's own file or folder into an entry like those of the catalogue."""
