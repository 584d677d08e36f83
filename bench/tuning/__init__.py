"""Choosing methods' settings on validation images, with the same number of trials for each."""
