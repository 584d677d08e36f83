import pytest
import torch

import bench
from bench.adaptation.equilibrium import anderson, nesterov


@pytest.mark.parametrize("solver", [anderson, nesterov])
def test_solvers_reach_a_linear_fixed_point_far_sooner_than_plain_iteration(solver):
    rates = torch.linspace(0, 0.99, 100).view(1, 1, 10, 10)
    b = torch.stack([torch.ones(1, 10, 10), torch.full((1, 10, 10), 1e-4)])
    solution = solver(lambda x: rates * x + b, torch.zeros_like(b), 200, 1e-6)  # 0.99 ** 200 is 0.13
    torch.testing.assert_close(solution.x, b / (1 - rates), rtol=1e-3, atol=0)


def toy(images):
    physics = bench.MRI(bench.make_mask("radial", (20, 20), 0.4))
    return bench.load_model("prior_natural").requires_grad_(), physics.measure(images((20, 20), 1)), physics


def test_the_implicit_gradient_matches_a_long_unrolled_one(images):
    denoiser, y, physics = toy(images)
    denoiser, y, physics = denoiser.double(), y.double(), physics.double()
    equilibrium = bench.Equilibrium(denoiser, y, physics, 1000, 1e-9, adjoint_tolerance=1e-6)
    x, gradient = equilibrium.solve(), physics.gradient(y)

    def flat(point):
        return torch.cat([g.flatten() for g in torch.autograd.grad(physics.misfit(point, y), denoiser.parameters())])

    implicit, one_step = flat(equilibrium.attach()), flat(denoiser(x - gradient(x)))
    for _ in range(600):
        x = denoiser(x - gradient(x))
    unrolled = flat(x)
    assert (implicit - unrolled).norm() < 1e-3 * unrolled.norm()
    assert (one_step - unrolled).norm() > 0.05 * unrolled.norm()


def test_memory_does_not_grow_with_the_iterations(images):
    denoiser, y, physics = toy(images)

    def saved(iterations):
        sizes, equilibrium = [], bench.Equilibrium(denoiser, y, physics, iterations, 0, adjoint_tolerance=0)
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()) or t, lambda t: t):
            equilibrium.solve()
            physics.misfit(equilibrium.attach(), y).backward()
        return sum(sizes)

    assert saved(5) == saved(50) > 0


def test_a_solve_that_does_not_converge_is_reported(tiny, tmp_path):
    rows = tiny(methods=["pnp", {"name": "pnp", "options": {"iterations": 3}}], noise=0, samples=1)
    assert ['"converged": true' in notes for notes in rows.notes] == [True, False]
    table = (tmp_path / "run/tables/table1.md").read_text()
    assert table.count("†") == 2
    assert "did not converge" in table


@pytest.mark.data
@pytest.mark.parametrize("prior", ["prior_natural", "prior_brain"])
def test_pnp_converges_at_every_ratio_and_beats_zero_filling(tiny, prior):
    masks = [f"istanet:mask_{percent}" for percent in (10, 20, 30, 40, 50)]
    keys = {"datasets": "istanet", "size": None, "samples": 2, "masks": masks, "noise": 0, "denoiser": prior}
    rows = tiny(methods=["zero_filled", "pnp"], **keys)
    assert rows[rows.method == "pnp"].notes.str.contains('"converged": true').all()
    means = rows[rows.ratio == 0.3].groupby("method").psnr.mean()
    assert means["pnp"] >= means["zero_filled"] + 3


def test_the_held_out_stop_escapes_a_rate_that_ruins_the_prior(images, scores):
    x, physics = images((48, 48), 1), bench.MRI(bench.make_mask("radial", (48, 48), 0.3))
    y, model = physics.measure(x), bench.load_model("prior_natural")
    fixed, held = (
        bench.get_method("pnp_ttt", steps=6, lr=0.05, stop=stop, held_out=0.1).adapt(model, y, physics)
        for stop in ("fixed", "held_out")
    )
    frozen = scores(bench.get_method("pnp").adapt(model, y, physics).image, x)
    assert scores(fixed.image, x) < frozen - 1
    assert scores(held.image, x) > frozen - 0.1
    assert held.notes[0]["stopped_at"] < 6
    assert (len(fixed.notes[0]["forward"]), len(fixed.notes[0]["adjoint"])) == (7, 6)
