"""The optimiser of a network that names its `Network.matrices`."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn


class AdamAndMuon(torch.optim.Adam):
    """Muon for the network's matrices, and Adam for its other parameters, at one rate.

    Muon (Jordan et al. 2024) makes each step of a matrix orthogonal, so that a short training gets much further.
    """

    def __init__(self, matrices: list[nn.Parameter], parameters: Iterable[nn.Parameter], **options: Any) -> None:
        self._matrices = matrices
        super().__init__([each for each in parameters if each not in set(matrices)], **options)
        self._flat = [matrix.detach().view(len(matrix), -1) for matrix in self._matrices]  # Muon takes two axes only
        self._muon = torch.optim.Muon(self._flat, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw")

    def step(self, closure: Any = None) -> Any:
        for flat, matrix in zip(self._flat, self._matrices, strict=True):
            flat.grad = None if matrix.grad is None else matrix.grad.reshape(flat.shape)
        self._muon.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        self._muon.step()
        super().step()

    def zero_grad(self, set_to_none: bool = True) -> None:
        super().zero_grad(set_to_none)
        for matrix in self._matrices:
            matrix.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"adam": super().state_dict(), "muon": self._muon.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict["adam"])
        self._muon.load_state_dict(state_dict["muon"])
