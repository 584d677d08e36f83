"""A walk over a grid of settings that spends few trials well."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

MARGIN = 0.05  # dB that a trial must win by; bf16 and fp32 are held to agree no more closely

Point = tuple[int, ...]


class Search:
    """Starts at the middle of each list, and always tries the untried setting nearest to the best so far.

    Of those equally near, it goes on after a gain, turns back after a loss, or else varies the least explored option.
    """

    def __init__(self, space: Mapping[str, Sequence[Any]]) -> None:
        self.space = {name: list(values) for name, values in space.items()}
        self.scores: dict[Point, float] = {}
        self.best = self._onward = tuple((len(values) - 1) // 2 for values in space.values())

    def options(self, point: Point) -> dict[str, Any]:
        return {name: values[index] for (name, values), index in zip(self.space.items(), point, strict=True)}

    def propose(self) -> Point | None:
        """The next trial; None once the grid is used up."""
        explored = [len({point[axis] for point in self.scores}) for axis in range(len(self.space))]

        def priority(point: Point) -> tuple[int, bool, int]:
            moves = [abs(a - b) for a, b in zip(point, self.best, strict=True)]
            return sum(moves), point != self._onward, sum(itertools.compress(explored, moves))

        grid = itertools.product(*(range(len(values)) for values in self.space.values()))
        return min((point for point in grid if point not in self.scores), key=priority, default=None)

    def record(self, point: Point, score: float) -> None:
        self.scores[point] = score
        won = round(score - self.scores[self.best], 3) >= MARGIN
        self.best, other = (point, self.best) if won else (self.best, point)
        self._onward = tuple(2 * better - worse for better, worse in zip(self.best, other, strict=True))
