"""Any model yaml: its text, its graph of rows, and the names by which ultralytics finds it."""
