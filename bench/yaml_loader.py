"""PyYAML's safe loader, with decimal numbers, no duplicate keys, and limits on how much a text can stand for."""

import re
from typing import Any, NamedTuple, NoReturn

import yaml

from bench.limits import MOST_ALIASED_VALUES, MOST_YAML_LEVELS, MOST_YAML_VALUES

CHARACTERS_PER_VALUE = 100  # an alias of a long text counts as several values

TAG = "tag:yaml.org,2002:"
DIGITS = r"[0-9]+(?:_[0-9]+)*"
INTEGER = re.compile(rf"[-+]?{DIGITS}$")
FLOAT = re.compile(
    rf"[-+]?(?:{DIGITS}(?:\.(?:{DIGITS})?)?|\.{DIGITS})(?:[eE][-+]?[0-9]+)?$|[-+]?\.(?:inf|Inf|INF)$|\.(?:nan|NaN|NAN)$"
)


class Extent(NamedTuple):
    """How much a node holds once its aliases are written out."""

    values: int
    levels: int


def _refuse(problem: str, mark: Any) -> NoReturn:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class Loader(yaml.SafeLoader):
    """Here ``010`` is ten and ``1e4`` is a number, while ``12:30`` and ``2024-01-31`` are text."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.removeprefix(TAG) in ("bool", "null", "merge")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = {
        tag: constructor
        for tag, constructor in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.removeprefix(TAG) in ("bool", "null", "float", "str")
    }

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self.extents: dict[yaml.Node, Extent] = {}
        self.level = 0
        self.aliased_values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        """The next node. The limits are checked on the way, so nothing beyond them is ever built."""
        event = self.peek_event()
        self.level += 1
        self._check_level(self.level, event.start_mark)
        node: Any = super().compose_node(parent, index)
        self.level -= 1
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(node, event.start_mark)
        else:
            self._measure(node)
        return node

    def _check_level(self, level: int, mark: Any) -> None:
        if level > MOST_YAML_LEVELS:
            _refuse(f"values are nested more than {MOST_YAML_LEVELS} levels deep", mark)

    def _count_alias(self, node: yaml.Node, mark: Any) -> None:
        if node not in self.extents:
            _refuse("an alias stands inside the value that it names", mark)
        self._check_level(self.level + self.extents[node].levels, mark)
        self.aliased_values += self.extents[node].values
        if self.aliased_values > MOST_ALIASED_VALUES:
            _refuse(f"aliases repeat more than {MOST_ALIASED_VALUES:,} values", mark)

    def _measure(self, node: yaml.Node) -> None:
        if len(self.extents) >= MOST_YAML_VALUES:
            _refuse(f"there are more than {MOST_YAML_VALUES:,} values", node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            self.extents[node] = Extent(1 + len(node.value) // CHARACTERS_PER_VALUE, 1)
            return
        children = node.value
        if isinstance(node, yaml.MappingNode):
            self._check_keys(node)
            children = [child for pair in node.value for child in pair]
        values = sum(self.extents[child].values for child in children)
        levels = max((self.extents[child].levels for child in children), default=0)
        self.extents[node] = Extent(1 + values, 1 + levels)

    def _check_keys(self, node: yaml.MappingNode) -> None:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{TAG}merge":
                if key.value in seen:
                    _refuse(f"found duplicate key {key.value}", key.start_mark)
                seen.add(key.value)


Loader.add_implicit_resolver(f"{TAG}int", INTEGER, list("-+0123456789"))
Loader.add_implicit_resolver(f"{TAG}float", FLOAT, list("-+0123456789."))
Loader.add_constructor(f"{TAG}int", lambda loader, node: int(node.value))
