"""Data set cards, downloads, file formats and preprocessing. Nothing here imports torch."""
