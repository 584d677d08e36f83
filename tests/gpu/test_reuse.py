"""Batches of one shape share a model, an optimiser and a graph, on the pretend GPU of conftest.py."""

import pytest
import torch

import bench
from bench.adaptation.descent import Descent
from bench.engine import Engine
from bench.kernels.reuse import Reuse
from bench.models.loading import build
from bench.testing import example


class Decaying(bench.FittedMethod):
    """It has a falling rate, and a count that the loss keeps."""

    reuses_steps = True
    moves: str = "step"

    def network(self, model, problem):
        return problem.copy(model, lambda name: name.endswith(self.moves))

    def learn(self, network, model, problem):
        count = problem.kept(problem.y.new_zeros(()))

        def loss():
            misfit, _ = bench.losses.range_loss(network, problem.y, problem.physics, problem.streams, 1)
            return misfit * count.add_(1)

        problem.fit(network, loss, steps=4, lr=0.05, decay=True)


class ClosesOverItsBatch(Decaying):
    reuses_steps = True

    def learn(self, network, model, problem):
        y, physics = problem.y.clone(), problem.physics
        problem.fit(network, lambda: physics.misfit(network(y, physics), y), steps=4, lr=0.05)


class ClosesOverANumber(Decaying):
    reuses_steps = True

    def learn(self, network, model, problem):
        y, physics, scale = problem.y, problem.physics, float(problem.y.abs().mean())
        problem.fit(network, lambda: physics.misfit(network(y, physics), scale * y), steps=4, lr=0.05)


class Undeclared(Decaying):
    """What it reads is hidden from any check, and its base's declaration does not cover it."""

    def learn(self, network, model, problem):
        y, physics, Undeclared.target = problem.y, problem.physics, problem.y.clone()
        problem.fit(network, lambda: physics.misfit(network(y, physics), Undeclared.target), steps=4, lr=0.05)


def brief(name, **options):
    return bench.get_method(name, steps=4, **options)


@pytest.fixture
def adapted(gpu, small_backbone):
    """``adapted(method, *calls)``: the images of the last call, each call naming some images of `example`."""
    model = bench.load_model(small_backbone)

    def adapt(method, *calls, modality="mri", device=gpu.device, grouped=False):
        (_, y, physics), engine = example(modality), Engine(precision="fp32")
        with gpu, engine.working(device):
            for images in calls:
                how = {"seeds": images, "engine": engine, "groups": [0] * len(images) if grouped else None}
                result = method.adapt(model, y[images].to(device), physics.subset(images), **how)
            return result.image.cpu()

    return adapt


@pytest.mark.parametrize(
    ("method", "how"),
    [
        (brief("adaptnet", draws=1, null_weight=0.1), {}),
        (brief("gain_tuning", draws=1, null_weight=0), {"modality": "ct"}),
        (brief("ddssl"), {}),
        (brief("metacs", draws=1), {"grouped": True}),
        (brief("ttt", lr=1e-4), {}),
        (Decaying(), {}),
    ],
    ids=["adaptnet", "gain_tuning", "ddssl", "metacs", "ttt", "decaying"],
)
def test_a_second_batch_captures_nothing_and_takes_nothing_from_the_first(gpu, adapted, method, how):
    second = adapted(method, [0, 1], [2, 0], **how)
    assert [graph.replays for graph in gpu.graphs] == [2 + 4]
    assert torch.equal(second, adapted(method, [2, 0], **how))
    torch.testing.assert_close(second, adapted(method, [2, 0], device=torch.device("cpu"), **how), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "method", [ClosesOverItsBatch(), ClosesOverANumber(), Undeclared()], ids=lambda m: type(m).__name__
)
def test_a_loss_that_reads_anything_else_is_captured_again(gpu, adapted, method):
    second = adapted(method, [0], [1])
    assert len(gpu.graphs) == 2
    assert torch.equal(second, adapted(method, [1]))


def test_another_shape_or_noise_level_is_captured_again_and_the_callers_physics_stays(gpu, small_backbone):
    model, engine, masks = bench.load_model(small_backbone), Engine(precision="fp32"), []
    with gpu, engine.working(gpu.device):
        for seed, (count, sigma, graphs) in enumerate([(1, 0.1, 1), (1, 0.1, 1), (1, 0.2, 2), (2, 0.2, 3)]):
            physics = bench.MRI(bench.make_mask("gaussian", (16, 16), 0.5, seed), sigma).to(gpu.device)
            Decaying().adapt(model, torch.ones(count, 2, 16, 16).to(gpu.device), physics, engine=engine)
            assert len(gpu.graphs) == graphs
            masks.append(physics.mask)
        assert torch.equal(masks[0].cpu()[0, 0], bench.make_mask("gaussian", (16, 16), 0.5, 0))


def test_multi_coil_scans_share_a_graph_whatever_their_maps_and_noise_levels(gpu):
    model, engine = build("general", {"stages": 1, "widths": [8, 8], "iterations": 1}), Engine(precision="fp32")
    model.initialise(torch.Generator().manual_seed(0))
    _, y, physics = example("sense")
    physics = bench.SENSE(physics.mask, physics.coil_maps, [0.01, 0.02, 0.03])

    def last(*images):
        with gpu, engine.working(gpu.device):
            scans = [(y[[image]].to(gpu.device), physics.subset([image])) for image in images]
            return [Decaying(moves="dials").adapt(model, *scan, engine=engine).image.cpu() for scan in scans][-1]

    second = last(0, 1)
    assert len(gpu.graphs) == 1
    assert torch.equal(second, last(1))


def skipping(kind):
    """`Reuse.in_place`, except that values of one kind keep the numbers of the batch before."""
    in_place = Reuse.in_place
    return lambda self, value: (
        self.leave(self.take(lambda _: True) or value) if isinstance(value, kind) else in_place(self, value)
    )


@pytest.mark.parametrize(
    "fault",
    [(Descent, "restart", lambda self: None), *((Reuse, "in_place", skipping(k)) for k in (tuple, torch.nn.Module))],
    ids=["optimiser", "scan", "network"],
)
def test_planted_faults_carry_over_and_show(adapted, monkeypatch, fault):
    fresh = adapted(Decaying(), [1])
    monkeypatch.setattr(*fault)
    assert (adapted(Decaying(), [0], [1]) - fresh).abs().max() > 1e-3


def test_a_run_captures_once_for_all_batches_of_a_cell(gpu, tiny, tmp_path):
    keys = {"methods": ["bias_tuning"], "size": [104, 100], "steps": 3, "method": {"bias_tuning": {"draws": 1}}}
    expected = tiny(out=tmp_path / "cpu", **keys)
    with gpu:
        rows = tiny(device="auto", **keys)  # the pretend GPU takes images of this size one at a time
    assert [graph.replays for graph in gpu.graphs] == [1 + 3]
    assert rows.psnr.tolist() == pytest.approx(expected.psnr.tolist(), abs=0.01)
