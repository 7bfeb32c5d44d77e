"""Code that several entries use. `add` copies it into each entry's file, so that the file stands alone."""
