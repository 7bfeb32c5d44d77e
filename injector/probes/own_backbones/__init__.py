"""Find out what a backbone from a user's own file gives, and whether YOLO can train with it."""
