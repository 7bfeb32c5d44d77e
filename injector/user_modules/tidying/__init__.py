"""The steps of `tidy.py`. None of them runs the user's code."""
