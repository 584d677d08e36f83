"""Work to do, and how it is shared among workers. A group of images is never cut."""

from dataclasses import dataclass, replace
from pathlib import Path

from bench.runner.cells import Cell
from bench.runner.keys import Stamp
from bench.runner.truths import Truth

Group = dict[str, Truth]  # the images that are fitted together, by their keys; most often a single one


@dataclass(frozen=True)
class Job:
    """Groups of one cell and one shape. ``stamps`` are those of the files that it has yet to read."""

    cell: Cell
    groups: list[Group]
    stamps: dict[Path, Stamp]

    @property
    def keys(self) -> list[str]:
        return [key for group in self.groups for key in group]

    @property
    def truths(self) -> list[Truth]:
        return [truth for group in self.groups for truth in group.values()]

    @property
    def cost(self) -> float:
        return self.cell.cost(self.truths)

    def part(self, start: int, stop: int) -> "Job":
        return replace(self, groups=self.groups[start:stop])

    def __str__(self) -> str:
        first = self.truths[0]
        scan = self.cell.acquisition.columns(first)
        if "views" in scan:
            setting = f"{scan['views']} views, I0 = {scan['noise']:g}"
        else:
            setting = f"{scan['mask']} {scan['ratio']:.0%}, noise {scan['noise']:g}"
        redrawn = ", redrawn" if self.cell.protocol == "redrawn" else ""
        return f"{self.cell.column.label} on {first.dataset.name}, {setting}{redrawn}"


def shares(jobs: list[Job], count: int) -> list[list[str]]:
    """The keys of ``jobs`` in up to ``count`` shares of about equal cost.

    A job moves on to another share only where its next group would overfill this one, so most batches stay whole.
    """
    fair = sum(job.cost for job in jobs) / count
    loads = [0.0] * count
    keys: list[list[str]] = [[] for _ in range(count)]
    for job in sorted(jobs, key=lambda job: -job.cost):
        share = loads.index(min(loads))
        for group in sorted(job.groups, key=len, reverse=True):
            cost = job.cell.cost(list(group.values()))
            if loads[share] + cost / 2 > fair:
                share = loads.index(min(loads))
            keys[share] += group
            loads[share] += cost
    return [share for share in keys if share]
