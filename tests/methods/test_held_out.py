"""Methods that stop on samples which they never trained on."""

import pytest
import torch

import bench
from bench.physics.fourier import mirror

CASES = [("ttt", {"held_out": 0.2, "patience": 3}), ("zs_ssl", {"epoch": 1, "patience": 3})]


@pytest.fixture
def scan(images, small_backbone):
    physics = bench.MRI(bench.make_mask("gaussian", (32, 32), 0.4), 0.02)
    return bench.load_model(small_backbone, precision="fp32"), physics.measure(images((32, 32), 2)), physics


@pytest.mark.parametrize(("name", "options"), CASES)
def test_held_out_samples_reach_neither_the_input_nor_the_loss(scan, monkeypatch, name, options):
    model, y, physics = scan
    method, hold_out, fit = bench.get_method(name, steps=3, **options), bench.MRI.hold_out, bench.Problem.fit
    splits, weights = [], []

    def watched(problem, network, loss, **keys):
        fit(problem, network, loss, **keys)
        weights.append(torch.cat([parameter.flatten() for parameter in network.parameters()]))

    monkeypatch.setattr(bench.MRI, "hold_out", lambda *arguments: (splits.append(hold_out(*arguments)), splits[-1])[1])
    monkeypatch.setattr(bench.Problem, "fit", watched)
    method.adapt(model, y, physics)
    kept, held = (part.mask for part in splits[0])
    assert held.any()
    assert not (kept * mirror(held)).any()
    method.adapt(model, y + held, physics)
    method.adapt(model, y + 0.01 * kept, physics)
    assert torch.equal(weights[0], weights[1])
    assert not torch.equal(weights[0], weights[2])
    if name == "zs_ssl":
        first, second = splits[1][1].mask, splits[2][1].mask
        assert not torch.equal(first, second)
        assert 0.3 < first.sum() / kept.sum() < 0.45


@pytest.mark.parametrize(("name", "options"), CASES)
def test_a_ruinous_rate_returns_the_frozen_model_at_once(scan, name, options):
    model, y, physics = scan
    result = bench.get_method(name, lr=0.1, steps=100_000, **options).adapt(model, y, physics)
    assert [note["stopped_at"] for note in result.notes] == [0, 0]
    torch.testing.assert_close(result.image, model(y, physics), atol=1e-4, rtol=0)


def test_each_image_keeps_its_lowest_error_before_its_own_stop():
    network = torch.nn.Linear(1, 3, bias=False)
    stop = bench.EarlyStop(network, torch.zeros(3), patience=2, enough=torch.tensor([0, 0, 3.0]))
    for step, errors in enumerate([[5, 5, 5], [4, 6, 3], [6, 6, 2], [3, 1, 1], [4, 1, 1]]):
        network.weight.detach().fill_(step)
        stop.offer(torch.tensor(errors).float())
    stop.restore()
    assert network.weight.flatten().tolist() == stop.best.tolist() == [3, 0, 1]
    assert stop.stopped.tolist() == [False, True, True]
