"""Timing the engines on the same work."""
