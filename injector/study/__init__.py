"""`compare`: train models over several seeds, keep the runs in a folder, and report the differences."""
