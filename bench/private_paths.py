"""Keeping a user's paths out of what people share."""

import re
from pathlib import PureWindowsPath

# A path starts at a root or has a file's ending. A model that a suite calls gaussian_1/5 is none.
PATH = re.compile(r"([/\\~.]|[A-Za-z]:).*|.*\.[A-Za-z]\w*(::.*)?")


def last_part(text: str) -> str:
    """A path without its folders; any other text as it is."""
    return PureWindowsPath(text).name if PATH.fullmatch(text) else text  # it knows both separators
