"""What training minimises. Each objective returns one value an image."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.adaptation.losses import anchored_loss, dual_domain_loss, energy, equivariance_loss, sure
from bench.physics.base import Physics
from bench.physics.linear import per_image
from bench.training.batches import Batch

INNER_STEPS, INNER_LR = 2, 1e-4
PROBE_ITERATIONS, GROWTH_WEIGHT = 20, 30
ADVERSARIAL_WEIGHT = 0.1
# The first waits for the host in its penalty, and the second makes an optimiser at every step.
NOT_CAPTURABLE = ("denoising", "metacs")


def _log_error(output: Tensor, x: Tensor) -> Tensor:
    """The log of the MSE, which weighs easy and hard images as mean PSNR does."""
    return torch.log((output - x).square().mean((1, 2, 3)) + 1e-5)


def supervised(model: nn.Module, batch: Batch) -> Tensor:
    return _log_error(model(batch.measure(), batch.physics), batch.x)


def _growth(denoiser: nn.Module, x: Tensor, direction: Tensor) -> Tensor:
    """By how much the denoiser's Jacobian at ``x`` stretches the fine detail that it stretches most; 0 if it does not.

    A bound on each layer does not rule this out, and plug-and-play then diverges where k-space is sparsely sampled. The
    direction is found as plug-and-play would find it: by iterating with momentum, with the lowest frequencies pinned.
    """
    fine = (
        torch.hypot(*torch.meshgrid(*(torch.fft.fftfreq(n, device=x.device) for n in x.shape[2:]), indexing="ij"))
        > 0.04
    )

    def stretch(v: Tensor, at: Tensor) -> Tensor:
        step = 0.05 / per_image(energy(v).sqrt())
        return torch.fft.ifft2(torch.fft.fft2(denoiser(x + step * v) - at) * fine).real / step

    with torch.no_grad():
        at, previous = denoiser(x), direction
        for _ in range(PROBE_ITERATIONS):
            previous, direction = direction, stretch(direction + 0.85 * (direction - previous), at)
    return ((energy(stretch(direction, denoiser(x))) / energy(direction)).sqrt() - 0.995).relu()


def denoising(model: nn.Module, batch: Batch) -> Tensor:
    """The two most detailed corners of the batch are probed for growth, one of them at three times its contrast."""
    x, streams = batch.x, batch.streams()
    noise, direction = batch.noise * streams.normal(x), streams.normal(x)
    first, second = x[..., :32, :32].std((1, 2, 3)).argsort(descending=True)[[0, 1 % len(x)]]
    probes = torch.stack([3 * x[first] + 0.2 * noise[first], x[second] + 0.5 * noise[second]])[..., :32, :32]
    growth = _growth(model, probes, direction[[0, -1], :, :32, :32])
    return _log_error(model(x + noise), x) + GROWTH_WEIGHT * growth.mean()


def ddssl(model: nn.Module, batch: Batch) -> Tensor:
    """The clean images only serve to simulate the scans."""
    return dual_domain_loss(model, batch.measure(), batch.physics, batch.streams())


def metacs(model: nn.Module, batch: Batch) -> Tensor:
    """First-order MAML on measurements alone: each adapts its own biases, and the loss after it trains all weights."""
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


def rei(model: nn.Module, batch: Batch) -> Tensor:
    """The clean images only serve to simulate the scans."""
    streams = batch.streams()
    risk, estimate = sure(model, batch.measure(), batch.physics, streams)
    return risk + equivariance_loss(model, estimate, batch.physics, streams)


def absolute(model: nn.Module, batch: Batch) -> Tensor:
    return (model(batch.measure(), batch.physics) - batch.x).abs().mean((1, 2, 3))


def constrained(model: Any, batch: Batch) -> Tensor:
    """FISTA-Net's: the MSE, plus how far the learned inverse is from undoing the transform, plus the code's L1 norm."""
    output, features = model.unroll(batch.measure(), batch.physics)
    loss = (output - batch.x).square().mean((1, 2, 3))
    for lifted, code in features:
        loss = loss + (0.01 * (model.inverse(code) - lifted).square() + 0.001 * code.abs()).mean((1, 2, 3))
    return loss


def adversarial(model: Any, batch: Batch) -> Tensor:
    """Both players step at once: the critic's loss moves only the critic, and the rest only the reconstructor."""
    output = model(batch.measure(), batch.physics)
    frozen = {name: value.detach() for name, value in model.critic.named_parameters()}
    fooling = F.softplus(-torch.func.functional_call(model.critic, frozen, output))
    telling = F.softplus(model.critic(output.detach())) + F.softplus(-model.critic(batch.x))
    return _log_error(output, batch.x) + (ADVERSARIAL_WEIGHT * fooling + telling).mean((1, 2, 3))


def score_matching(model: Any, batch: Batch) -> Tensor:
    """Denoising at a noise level that is uniform in its logarithm, weighed so that each level counts alike."""
    x, streams = batch.x, batch.streams()
    sigma = model.sigma(torch.special.ndtr(streams.normal(x[:, :, :1, :1])))
    return ((model(x + sigma * streams.normal(x), sigma) - x) / model.error_scale(sigma)).square().mean((1, 2, 3))


OBJECTIVES: dict[str, Callable[[nn.Module, Batch], Tensor]] = {
    objective.__name__: objective
    for objective in (supervised, denoising, ddssl, metacs, rei, absolute, constrained, adversarial, score_matching)
}
