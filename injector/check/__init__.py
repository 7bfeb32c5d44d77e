"""Diagnose a model yaml."""
