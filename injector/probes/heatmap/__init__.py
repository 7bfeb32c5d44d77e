"""Find out where models look in images."""
