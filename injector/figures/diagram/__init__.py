"""`draw`: measure a model, lay out its rows and arrows, and paint them."""
