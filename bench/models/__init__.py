"""Networks, their checkpoint format, and the shipped weights."""
