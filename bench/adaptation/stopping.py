"""Stopping each image's fit on its own, with no ground truth."""

import math

import torch
from torch import Tensor, nn


class EarlyStop(nn.Module):
    """Keeps each image's weights from the lowest error that it was offered before it stopped.

    An image stops after ``patience`` offers with no new lowest, or once its error is at most ``enough``. All updates
    are in place, so they can be part of a CUDA graph. Its state is in buffers, for `Problem.kept`.

    Attributes:
        best: for each image, how many offers came before the one that was kept.
    """

    def __init__(
        self, network: nn.Module, like: Tensor, patience: float = math.inf, enough: Tensor | float = -math.inf
    ) -> None:
        super().__init__()
        self._moving, self._patience = [w for w in network.parameters() if w.requires_grad], patience
        self._kept = nn.ParameterList(nn.Parameter(w.detach().clone(), requires_grad=False) for w in self._moving)
        self._error = nn.Buffer(like.new_full((len(like),), torch.inf))
        self._enough = nn.Buffer(like.new_zeros(()) + enough)
        self._offers = nn.Buffer(like.new_zeros(()))
        self.best = nn.Buffer(like.new_zeros(len(like)))
        self.stopped = nn.Buffer(like.new_zeros(len(like), dtype=torch.bool))

    @property
    def _pairs(self) -> list[tuple[Tensor, Tensor]]:
        return [(now.detach(), kept) for now, kept in zip(self._moving, self._kept, strict=True)]

    @staticmethod
    def _overwrite(target: Tensor, source: Tensor, images: Tensor) -> None:
        target, source = torch.atleast_1d(target, source)  # a network may have a scalar parameter
        torch.where(images.view(-1, *[1] * (target.ndim - 1)), source, target, out=target)

    def offer(self, error: Tensor) -> None:
        """``error`` has one value an image, for the weights as they are now."""
        better = (error.detach() < self._error) & ~self.stopped
        for now, kept in (*self._pairs, (error.detach(), self._error), (self._offers, self.best)):
            self._overwrite(kept, now, better)
        self.stopped.logical_or_((self._offers - self.best >= self._patience) | (self._error <= self._enough))
        self._offers.add_(1)

    def restore(self, images: Tensor | None = None) -> None:
        """Put the kept weights back, for all images or where ``images`` is true."""
        for now, kept in self._pairs:
            self._overwrite(now, kept, torch.ones_like(self.stopped) if images is None else images)
