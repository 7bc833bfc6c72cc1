"""Watches the user's Python for what CUPTI cannot see."""
