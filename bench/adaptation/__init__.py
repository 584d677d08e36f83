"""The machinery that methods are written against."""
