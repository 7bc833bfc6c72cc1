"""Builds the course as a static website."""
