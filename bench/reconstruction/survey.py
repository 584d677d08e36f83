"""One pass over a volume of k-space before any work, which keeps only a few facts about each slice."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bench.data.spectra import has_whole_readouts
from bench.data.volume import Read
from bench.errors import UsageError
from bench.hashing import array_digest, digest

FAINT = 0.3  # of the strongest slice's norm; a weaker slice is not counted on to hold anatomy
FULL = 0.995  # of the points; a scanner that stores integers leaves a few samples at exactly zero


@dataclass(frozen=True)
class _Facts:
    content: str
    mask: str
    norm: float
    is_full: bool
    has_whole_readouts: bool


def _facts(k: np.ndarray, number: int) -> _Facts:
    sampled = (k != 0).any(0)
    values = k[:, :, sampled.any(0)]
    peak = float(abs(values).max(initial=0))
    if not np.isfinite(peak):
        raise UsageError(f"slice {number}: holds NaN or infinite values; unsampled points must be zero")
    norm = peak and peak * float(np.linalg.norm(values / peak))
    mask = array_digest(np.packbits(sampled))
    content = digest(k.shape, mask, array_digest(values))
    return _Facts(content, mask, norm, bool(sampled.mean() > FULL), not peak or has_whole_readouts(sampled))


class Survey:
    """Of the slices with these ``numbers``.

    Attributes:
        content: a hash of their values.
        filled: the numbers of those that hold anything.
        is_full: whether all of those are fully sampled.
    """

    def __init__(self, read: Read, numbers: range) -> None:
        self._facts = {number: _facts(read(number), number) for number in numbers}
        self.content = digest([facts.content for facts in self._facts.values()])
        self.filled = [number for number, facts in self._facts.items() if facts.norm]
        self.is_full = all(self._facts[number].is_full for number in self.filled)
        self.has_whole_readouts = all(facts.has_whole_readouts for facts in self._facts.values())

    def with_anatomy(self, among: list[int]) -> list[int]:
        strongest = max(self._facts[number].norm for number in among)
        return [number for number in among if self._facts[number].norm >= FAINT * strongest]

    def one_for_each_mask(self) -> list[int]:
        """The strongest slice of each pattern of samples, with the commonest pattern first."""
        counts = Counter(self._facts[number].mask for number in self.filled)
        by_norm = sorted(self.filled, key=lambda number: self._facts[number].norm)
        strongest = {self._facts[number].mask: number for number in by_norm}
        return [strongest[mask] for mask, _ in counts.most_common()]
