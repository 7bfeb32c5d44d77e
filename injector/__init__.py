"""Add modules to an ultralytics checkout, write model variants that use them, and prove the result."""
