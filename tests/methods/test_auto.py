from types import SimpleNamespace

import numpy as np
import pytest
import torch
from skimage.data import shepp_logan_phantom
from skimage.transform import resize

import bench
from bench.engine import Engine
from bench.physics.fourier import as_channels
from bench.physics.masks import sampling_mask
from bench.training.simulation import coil_maps, complex_image

SIZE = (40, 36)


@pytest.fixture
def gain(images, scores):
    """``gain(noise, name, **options)``: each image's gain over the frozen network, and the result."""

    def measure(noise, name="auto", size=SIZE, **options):
        x, physics = images(size, 2), bench.MRI(bench.make_mask("gaussian", size, 0.3), noise)
        model, y = bench.load_model("brain_noisy", precision="fp32"), physics.measure(x)
        result = bench.get_method(name, **options).adapt(model, y, physics)
        return scores(result.image, x) - scores(model(y, physics).detach(), x), result

    return measure


def test_with_no_step_it_is_the_frozen_network_averaged_over_the_flips(gain):
    (control, flips), (_, auto) = gain(0.1, "pretrained", flips=True), gain(0.1, steps=0, without="blend")
    torch.testing.assert_close(auto.image, flips.image, atol=1e-5, rtol=0)
    assert (abs(control) > 1e-3).all()


@pytest.mark.parametrize("noise", [0, 0.02, 0.25])
def test_a_few_steps_follow_a_change_of_noise_level(gain, noise):
    size = (64, 56)  # a smaller scan has too few samples to judge a fit by
    assert (gain(noise, size=size, steps=12)[0] > gain(noise, "pretrained", size, flips=True)[0] + 1).all()


@pytest.mark.parametrize("lr", [3e-3, 10])
def test_a_fit_that_goes_wrong_falls_back_to_the_frozen_network(gain, lr):
    guarded, result = gain(0.1, steps=3, lr=lr)
    assert (guarded > -0.1).all()
    assert all(note["adapted_share"] < 0.2 for note in result.notes)
    unguarded = gain(0.1, steps=3, lr=3e-3, without="blend")[0]
    assert (unguarded < -1).all()


def test_with_no_shift_it_stops_early(gain):
    """The rate is one that only does harm, as any does where there is nothing to learn."""
    gains, result = gain(0.1, lr=3e-3)
    assert [note["stopped_at"] for note in result.notes] == [40, 40]
    assert (gains > -0.1).all()


def measured(size, mask, noise, told):
    """A complex scan of four coils, whose physics is ``told`` another noise level than it has."""
    rng = np.random.default_rng(0)
    image = torch.from_numpy(resize(shepp_logan_phantom(), size)).float()
    x, maps = as_channels(complex_image(image, size, rng)[None, None]), coil_maps(4, size, rng)
    mask = sampling_mask(mask, size, 0.4, 0)
    return x, bench.SENSE(mask, maps, noise).measure(x), bench.SENSE(mask, maps, told)


@pytest.mark.parametrize("mask", ["regular", "variable_density"])
@pytest.mark.parametrize(("noise", "told"), [(0.003, 0.03), (0.03, 0.003)])
def test_k_space_gains_although_its_noise_level_is_ten_times_wrong(mask, noise, told):
    x, y, physics = measured((64, 48), mask, noise, told)
    model = bench.load_model("general")
    frozen, adapted = (bench.get_method("auto", steps=steps).adapt(model, y, physics).image for steps in (0, 16))
    assert 20 * torch.log10((frozen - x).norm() / (adapted - x).norm()) > 0.5


def test_a_fit_to_k_space_that_goes_wrong_is_taken_back():
    _, y, physics = measured((32, 32), "regular", 0.01, 0.01)
    model = bench.load_model("general")
    frozen, adapted = (bench.get_method("auto", steps=steps, lr=1).adapt(model, y, physics) for steps in (0, 4))
    assert adapted.notes[0]["adapted_share"] == 0
    torch.testing.assert_close(adapted.image, frozen.image)


def test_rates_go_by_name_and_fall_linearly():
    physics = bench.MRI(torch.ones(16, 16))
    problem = bench.Problem(torch.zeros(1, 2, 16, 16), physics, [0], Engine(name="plain"))
    network = torch.nn.ParameterDict({name: torch.zeros(1) for name in ("slow", "fast")})
    rates = {"slow": 1.0, "fast": 3.0}
    problem.fit(
        network, lambda: -network.slow - network.fast, steps=4, lr=rates.get, decay=True, optimiser=torch.optim.SGD
    )
    assert [network.slow.item(), network.fast.item()] == [1 + 0.75 + 0.5 + 0.25, 3 * 2.5]


@pytest.mark.parametrize(("size", "passes"), [((256, 256), 4), ((320, 320), 2), ((320, 368), 1)])
def test_a_larger_slice_of_k_space_is_answered_in_fewer_passes(size, passes):
    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = torch.nn.Parameter(torch.ones(()))

        def forward(self, y, physics):
            calls.append(y.shape)
            return self.gain * physics.A_adjoint(y)

    calls, physics = [], bench.SENSE(torch.ones(size), torch.ones(1, *size, dtype=torch.complex64))
    y, method, model = physics.A(torch.ones(1, 2, *size)), bench.get_method("auto"), Counting()
    method.answer(model, model, SimpleNamespace(y=y, physics=physics))
    assert len(calls) == passes == method.planned_passes(physics)[1]
