"""Small utilities that every layer may use. Imports no other layer."""
