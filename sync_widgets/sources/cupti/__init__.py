"""Captures a real GPU through CUPTI: a thin shell that only writes a raw log."""
