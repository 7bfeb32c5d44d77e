"""Code that runs in the target's Python (3.8 or later, perhaps without yoloinject) and answers in JSON."""
