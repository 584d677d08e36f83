"""Estimators and samplers, against formulas."""

import numpy as np
import pytest
import skimage.transform
import torch
from torch.distributions import Normal, kl_divergence

import bench
from bench.models.loading import build
from bench.models.score import ScoreModel
from bench.physics.fourier import centred_fft, mirror
from bench.registry import method_class
from bench.training.batches import Batch
from bench.training.objectives import adversarial, score_matching, supervised

MASK = bench.make_mask("gaussian", (16, 16), 0.4)


@pytest.mark.parametrize(
    "physics", [bench.MRI(MASK, 0.1), bench.MRI(MASK, 0.1, "real"), bench.CT(16, 8, 3e4)], ids=["complex", "real", "ct"]
)
def test_sure_is_unbiased(images, physics):
    def f(y, physics):
        return torch.tanh(1.3 * physics.start(y)) * 0.9

    x = images((16, 16), 1).expand(3000, -1, -1, -1)
    y, streams = physics.measure(x), bench.Streams(range(len(x)), "test")
    estimate, output = bench.losses.sure(f, y, physics, streams)
    risk, floor = float(physics.misfit(output, physics.A(x)).mean()), float(physics.misfit(x, y).mean())
    assert estimate.mean() == pytest.approx(risk, abs=0.03 * floor)
    assert abs(physics.misfit(output, y).mean() - floor - risk) > 0.1 * floor  # the divergence matters
    assert bench.losses.noise_floor(y, physics, streams, 1).mean() == pytest.approx(floor, rel=0.03)


def test_rotation_agrees_with_scikit_image_and_a_perfect_scan_is_equivariant(images):
    x = images((31, 24), 2)
    for image, turned, degrees in zip(
        x, bench.losses.rotated(x, torch.tensor([30, 200]).deg2rad()), (30, 200), strict=True
    ):
        np.testing.assert_allclose(
            turned[0], skimage.transform.rotate(image[0].numpy(), degrees, clip=False), atol=1e-4
        )
    full, half = (bench.MRI(bench.make_mask("gaussian", (31, 24), ratio)) for ratio in (1, 0.3))
    perfect, aliased = (
        bench.losses.equivariance_loss(lambda y, physics: physics.start(y), x, physics, bench.Streams([0, 1], "test"))
        for physics in (full, half)
    )
    assert perfect.max() < 1e-8 < 0.1 < aliased.min()


class GaussianPrior(ScoreModel):
    """The exact denoiser for pixels that are independent N(0.3, 0.2²)."""

    def __init__(self, **shape):
        super().__init__(widths=[1] * 4, blocks=1, sigma_min=0.003, sigma_max=3)

    def forward(self, x, sigma):
        return 0.3 + (x - 0.3) * 0.2**2 / (0.2**2 + sigma**2)


@pytest.mark.parametrize("sigma", [0, 0.15])
def test_the_sampler_recovers_a_gaussian_posterior(sigma):
    mask = torch.maximum(MASK, mirror(MASK))
    physics, model = bench.MRI(mask, sigma, "real"), GaussianPrior()
    model.default_engine = bench.load_model("prior_natural").default_engine  # whole batches at once
    y = physics.measure(0.3 + 0.2 * torch.randn(1, 1, 16, 16, generator=torch.Generator().manual_seed(0)))
    samples = bench.get_method("score_mri", steps=200).adapt(model, y.expand(78, -1, -1, -1), physics, seeds=range(78))
    trust = 0.2**2 / (0.2**2 + sigma**2)
    mean = 0.3 + trust * physics.start(y - physics.A(torch.full((1, 1, 16, 16), 0.3)))
    errors = centred_fft(samples.image - mean)[:, 0]
    for where, variance in ((mask == 1, 0.2**2 * (1 - trust)), (mask == 0, 0.2**2)):
        assert errors[:, where].abs().square().mean() == pytest.approx(variance, rel=0.1, abs=1e-8)
        assert errors[:, where].mean(0).abs().square().mean() < 2 * variance / 78 + 1e-8


def test_score_matching_is_least_for_the_true_score():
    x = 0.3 + 0.2 * torch.randn(200, 1, 16, 16, generator=torch.Generator().manual_seed(0))
    batch, model = Batch(x, 0, None, list(range(200))), GaussianPrior()
    exact, losses = model.forward, []
    for scale in (0.8, 1, 1.25):
        model.forward = lambda x, sigma, scale=scale: x + scale * (exact(x, sigma) - x)
        losses.append(score_matching(model, batch).mean())
    assert losses[1] < min(losses[0], losses[2])


def test_the_gans_players_pull_against_each_other(images):
    model = build("splitting", {"stages": 1, "width": 4, "depth": 2})
    model.initialise(torch.Generator().manual_seed(0))
    batch, critic = Batch(images((16, 16), 2), 0.1, bench.MRI(MASK, 0.1), [0, 1]), list(model.critic.parameters())
    fake, kernel = model(batch.measure(), batch.physics), model.cnns[0].convs[-1].weight
    real_odds, fake_odds = model.critic(batch.x).sigmoid(), model.critic(fake).sigmoid()
    telling = -(real_odds.log() + (1 - fake_odds).log()).mean()
    fooling = supervised(model, batch).mean() - 0.1 * fake_odds.log().mean()
    expected = [*torch.autograd.grad(telling, critic, retain_graph=True), *torch.autograd.grad(fooling, kernel)]
    torch.testing.assert_close(list(torch.autograd.grad(adversarial(model, batch).mean(), [*critic, kernel])), expected)


def test_the_bnns_penalty_is_a_divergence_from_its_prior():
    prior_cost = method_class("bnn").solve.__globals__["prior_cost"]
    mean, log_s = torch.randn(2, 3, 40, generator=torch.Generator().manual_seed(0))
    divergence = kl_divergence(Normal(mean, log_s.exp()), Normal(0, 2.5**0.5)).sum(1)
    torch.testing.assert_close(prior_cost([mean], [log_s]).diff(), divergence.diff() / 4)


@pytest.fixture
def noisy(images):
    x, physics = images((24, 24), 1), bench.MRI(bench.make_mask("gaussian", (24, 24), 0.6), 0.1)
    y = physics.measure(x)
    return y, physics, 0.1**2 * 2 * physics.mask.sum()


def test_the_bnn_stops_at_the_noise_floor(noisy):
    y, physics, floor = noisy
    result = bench.get_method("bnn", lr=1e-3, draws=8).adapt(None, y, physics)
    assert result.notes[0]["reached_floor"]
    assert 10 < result.notes[0]["stopped_at"] < 1000
    assert 0.85 < physics.misfit(result.image, y) / floor < 1.05


def test_asglds_noise_holds_the_misfit_at_the_floor_where_plain_adam_overfits(noisy, monkeypatch):
    y, physics, floor = noisy
    misfit, seen = bench.MRI.misfit, []
    monkeypatch.setattr(bench.MRI, "misfit", lambda *given: (seen.append(misfit(*given)), seen[-1])[1])

    def settled():
        """The median of the last steps: any one iterate is chaotic, and differs from one processor to the next."""
        bench.get_method("asgld", steps=300).adapt(None, y, physics)
        return torch.cat(seen[-50:]).detach().median() / floor

    assert 0.9 < settled() < 1.3
    monkeypatch.setattr(bench.losses, "noise_floor", lambda y, *_: torch.full((len(y),), 1e-9))
    assert settled() < 0.7
