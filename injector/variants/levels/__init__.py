"""`--levels` and `--trim-backbone`: choose the levels at which the head works."""
