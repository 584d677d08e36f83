"""A method's options, told by content."""

from pathlib import Path
from typing import Any, Literal, get_origin

from bench.adaptation.method import Method
from bench.adaptation.trained import Trained
from bench.data.formats import split_key
from bench.hashing import digest, file_digest
from bench.reporting.rows import LOCK


def _files_at(value: str) -> list[Path]:
    """The file that an option's value names, or the files of a folder, less hidden ones and those of runs."""
    try:
        path = split_key(value)[0]
        if path.is_file():
            return [path]
        if not path.is_dir() or Path.cwd().is_relative_to(path.resolve()):
            return []
    except (OSError, ValueError, RuntimeError):  # text that cannot be a path
        return []
    runs = [lock.parent for lock in path.rglob(LOCK)]
    files = [file for file in sorted(path.rglob("*")) if file.is_file() and not any(map(file.is_relative_to, runs))]
    return [file for file in files if not any(part.startswith((".", "__")) for part in file.relative_to(path).parts)]


class Options:
    """A method's options, with each path in them replaced by a hash of what it holds."""

    def __init__(self, method: Method) -> None:
        self.files: list[Path] = []
        self.contents: dict[str, str] = {}  # by the path as it was typed
        # The identity of a method's own weights covers its recipe.
        self.values = method.model_dump(mode="json", exclude={"training"} if isinstance(method, Trained) else None)
        for name, field in type(method).model_fields.items():
            if name in self.values and get_origin(field.annotation) is not Literal:
                self.values[name] = self._by_content(self.values[name])

    def _by_content(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._by_content(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._by_content(item) for item in value]
        if not isinstance(value, str) or not (files := _files_at(value)):
            return value
        root, key = split_key(value)
        self.files += files
        self.contents[value] = digest(key, {file.relative_to(root).as_posix(): file_digest(file) for file in files})
        return {"sha256": self.contents[value]}
