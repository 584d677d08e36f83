"""Starting the libraries before a method is timed, since their start-up is no method's time."""

import functools
from contextlib import suppress
from dataclasses import replace

import torch
from torch import nn

from bench.engine import Engine
from bench.registry import built_in
from bench.runner.cells import Cell
from bench.runner.execute import execute
from bench.runner.truths import Truth

_REHEARSED: set[tuple[str, type, torch.device]] = set()  # libraries start once in a process


@functools.cache
def _start_torch(device: torch.device) -> None:
    """The first convolution, Fourier transform, backward pass and optimiser each load a library."""
    weight = torch.ones(4, 1, 3, 3, device=device, requires_grad=True)
    with torch.enable_grad():
        torch.fft.fft2(torch.conv2d(torch.ones(1, 1, 16, 16, device=device), weight)).abs().sum().backward()
    torch.optim.Adam([weight]).step()


def warm_up(cell: Cell, truth: Truth, model: nn.Module | None, engine: Engine, device: torch.device) -> None:
    """A built-in method also rehearses one step on one image. A plugin is called only for its rows."""
    _start_torch(device)
    method = cell.column.method
    rehearsal = method.name, type(cell.acquisition), device
    if rehearsal in _REHEARSED or not built_in(method.name):
        return
    _REHEARSED.add(rehearsal)
    if getattr(method, "steps", 0) > 1:
        method = method.model_copy(update={"steps": 1})
    with suppress(Exception):  # a fault is reported if the real work meets it too
        list(execute(replace(cell, column=replace(cell.column, method=method)), [truth], model, engine, device))
