"""Work to do, and how it is shared among workers."""

from dataclasses import dataclass, replace
from pathlib import Path

from bench.runner.keys import Stamp
from bench.runner.plan import Cell, Scan


@dataclass(frozen=True)
class Job:
    """Images of one cell and one size. ``stamps`` are those of the files that it has yet to read."""

    cell: Cell
    scans: list[Scan]
    keys: list[str]
    stamps: dict[Path, Stamp]

    @property
    def cost(self) -> float:
        return self.cell.cost(self.scans)

    def part(self, start: int, stop: int) -> "Job":
        return replace(self, scans=self.scans[start:stop], keys=self.keys[start:stop])

    def __str__(self) -> str:
        setting = " ".join(f"{v:.3g}" if isinstance(v, float) else str(v) for v in self.cell.setting.columns().values())
        return f"{self.cell.column.label} on {self.scans[0].dataset.name}, {setting}"


def shares(jobs: list[Job], count: int) -> list[list[str]]:
    """The keys of ``jobs`` in up to ``count`` shares of about equal cost.

    A job is cut only where it would overfill a share, so most batches stay whole.
    """
    fair = sum(job.cost for job in jobs) / count
    loads = [0.0] * count
    keys: list[list[str]] = [[] for _ in range(count)]
    for job in sorted(jobs, key=lambda job: -job.cost):
        image_cost, start = job.cost / len(job.scans), 0
        while start < len(job.scans):
            lightest = loads.index(min(loads))
            room = max(1, round((fair - loads[lightest]) / image_cost))
            piece = job.part(start, start + room)
            keys[lightest] += piece.keys
            loads[lightest] += piece.cost
            start += room
    return [share for share in keys if share]
