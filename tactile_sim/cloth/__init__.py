"""Blankets and towels on beds and tables."""
