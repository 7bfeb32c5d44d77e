"""Find out how to call a class of the user's, what it does to a map, and whether YOLO can train with it."""
