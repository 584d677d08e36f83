"""Measurement operators, their noise, and sampling masks."""
