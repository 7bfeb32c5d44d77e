"""What can be injected: the bundled entries, and users' own files."""
