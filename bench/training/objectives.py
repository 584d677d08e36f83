"""What training minimises. Each objective returns one value an image."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.adaptation.losses import anchored_loss, dual_domain_loss
from bench.physics.base import Physics
from bench.training.batches import Batch

INNER_STEPS, INNER_LR = 2, 1e-4


def _log_error(output: Tensor, x: Tensor) -> Tensor:
    """The log of the MSE, which weighs easy and hard images as mean PSNR does."""
    return torch.log((output - x).square().mean((1, 2, 3)) + 1e-5)


def supervised(model: nn.Module, batch: Batch) -> Tensor:
    return _log_error(model(batch.measure(), batch.physics), batch.x)


def denoising(model: nn.Module, batch: Batch) -> Tensor:
    return _log_error(model(batch.x + batch.noise * batch.streams().normal(batch.x)), batch.x)


def ddssl(model: nn.Module, batch: Batch) -> Tensor:
    """The clean images only serve to simulate the scans."""
    return dual_domain_loss(model, batch.measure(), batch.physics, batch.streams())


def metacs(model: nn.Module, batch: Batch) -> Tensor:
    """First-order MAML on measurements alone: each adapts its own biases, and the loss after that trains all weights."""
    y, streams = batch.measure(), batch.streams()
    biases = {name: value for name, value in model.named_parameters() if name.endswith("bias")}
    offsets = {name: bias.new_zeros(len(y), *bias.shape, requires_grad=True) for name, bias in biases.items()}

    def adapted(y: Tensor, physics: Physics) -> Tensor:
        return torch.func.functional_call(model, {name: biases[name] + offsets[name] for name in biases}, (y, physics))

    with torch.no_grad():
        anchor = model(y, batch.physics)
    inner = torch.optim.Adam(offsets.values(), INNER_LR, fused=True)
    for _ in range(INNER_STEPS):
        anchored_loss(adapted, y, anchor, batch.physics, streams).sum().backward(inputs=list(offsets.values()))
        inner.step()
        inner.zero_grad()
    return anchored_loss(adapted, y, anchor, batch.physics, streams)


OBJECTIVES: dict[str, Callable[[nn.Module, Batch], Tensor]] = {
    objective.__name__: objective for objective in (supervised, denoising, ddssl, metacs)
}
