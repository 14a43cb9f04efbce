"""Holds a file that the plugin reads."""
