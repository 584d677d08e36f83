"""One fit for the slices of a volume, and states that are kept for later scans."""

import ast

import pytest
import torch

import bench
from bench.adaptation.groups import GroupProblem
from bench.locations import PACKAGE
from bench.registry import load_file, method_class
from bench.testing import check_method, example

FITTING = ["auto", "adaptnet", "full_tuning", "bias_tuning", "gain_tuning", "ddssl", "metacs", "ttt", "zs_ssl"]
VOLUME = ["scan"] * 3


def brief(name, **options):
    few = {"steps": 3, "draws": 1, "epoch": 2, "lr": 1e-4}
    return bench.get_method(name, **{k: v for k, v in few.items() if k in method_class(name).model_fields} | options)


@pytest.fixture
def scan(small_backbone):
    return bench.load_model(small_backbone, precision="fp32"), *example("mri")[1:]


@pytest.mark.parametrize("name", FITTING)
def test_a_saved_state_gives_what_adapting_the_group_gives_on_either_engine(scan, tmp_path, name):
    (model, y, physics), method = scan, brief(name)
    adapted = method.adapt(model, y, physics, groups=VOLUME)
    method.fit(model, y, physics).save(tmp_path / "state.safetensors")
    state = bench.State.load(tmp_path / "state.safetensors")
    again = bench.get_method(state.method, **state.options)
    applied = again.apply(model, state, y, physics)
    assert torch.equal(applied.image, adapted.image)
    assert (applied.parameters, applied.notes) == (adapted.parameters, adapted.notes)
    plain = again.apply(model, state, y, physics, engine=bench.Engine(name="plain"))
    torch.testing.assert_close(plain.image, adapted.image, atol=1e-4, rtol=0)


def test_each_step_takes_one_slice_with_its_own_physics_and_each_round_takes_all():
    _, y, physics = example("sense")
    before = physics.coil_maps.clone()
    problem, made, taken = GroupProblem(y, physics, [0, 0, 0], bench.Engine()), [], []
    start = problem.per_slice(lambda: made.append(1) or problem.physics.start(problem.y))
    kept, held = problem.per_slice(lambda: problem.physics.hold_out(0.3, problem.streams))
    splits = {}
    for _ in range(9):
        problem.refresh()
        taken.append(index := next(i for i in range(3) if torch.equal(problem.y[0], y[i])))
        torch.testing.assert_close(start[0], physics.start(y)[index])
        assert torch.equal(kept.mask[0] + held.mask[0], physics.mask[index])
        assert torch.equal(kept.coil_maps[0], before[index])
        assert torch.equal(splits.setdefault(index, held.mask.clone()), held.mask)
    assert [sorted(taken[at : at + 3]) for at in (0, 3, 6)] == [[0, 1, 2]] * 3
    assert len(made) == 3
    assert torch.equal(physics.coil_maps, before)


def test_a_volume_takes_as_many_training_passes_as_one_image(scan):
    (model, y, physics), passes = scan, []
    model.register_forward_hook(lambda _, inputs, out: passes.extend([len(out)] * out.requires_grad))
    brief("auto", steps=7).adapt(model, y, physics, groups=VOLUME)
    assert passes == [1] * 7


def test_a_state_fitted_to_a_volume_helps_a_later_scan_of_another_size(images, scores):
    def scanned(size, count):
        x, physics = images(size, count), bench.MRI(bench.make_mask("gaussian", size, 0.3), 0.02)
        return x, physics.measure(x), physics

    model, method = bench.load_model("brain_noisy"), bench.get_method("auto", steps=12)
    state, (x, y, physics) = method.fit(model, *scanned((32, 32), 3)[1:]), scanned((40, 36), 1)
    gains = scores(method.apply(model, state, y, physics).image, x) - scores(model(y, physics), x)
    assert (gains > 1).all()


def test_results_notes_and_curves_come_back_in_the_order_of_the_images(scan):
    (model, y, physics), method, seen = scan, brief("auto"), {}
    mixed = method.adapt(model, y, physics, groups=torch.tensor([5, 6, 5]), observe=seen.__setitem__)
    alone = method.adapt(model, y[1:2], physics.subset([1]))
    assert torch.equal(mixed.image[1], alone.image[0])
    assert mixed.notes[1] == alone.notes[0]
    assert list(seen) == [0, 3]
    torch.testing.assert_close(seen[0], model(y, physics), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["ttt", "zs_ssl"])
def test_a_group_stops_on_its_held_out_samples(scan, name):
    model, y, physics = scan
    ruined = brief(name, lr=0.1, steps=100_000, patience=2).adapt(model, y, physics, groups=VOLUME)
    assert [note["stopped_at"] for note in ruined.notes] == [0] * 3
    torch.testing.assert_close(ruined.image, model(y, physics), atol=1e-4, rtol=0)
    helped = brief(name, lr=1e-4, steps=10).adapt(model, y, physics, groups=VOLUME)
    assert helped.notes[0]["stopped_at"] > 0


def test_the_contract_catches_groups_that_affect_each_other(own_registry):
    @bench.register("counting")
    class Counting:
        needs, fits_groups = None, True

        def adapt(self, model, y, physics, groups=None, **_):
            return bench.Result(physics.start(y) / len(set(groups or [0])))

    with pytest.raises(AssertionError, match="a group alone and beside another"):
        check_method("counting")


def test_plugins_that_do_not_know_groups_take_each_image_alone(scan, own_registry):
    class Plain:
        def adapt(self, model, y, physics, *, seeds=None, observe=None, redraw=None):
            return bench.Result(model(y, physics))

    class Typed(bench.Method):
        adapt = Plain.adapt

    class OwnSolve(method_class("bias_tuning")):
        def solve(self, model, problem):
            return model(problem.y, problem.physics)

    model, y, physics = scan
    bench.register("plain")(Plain)
    for method in (bench.get_method("plain"), Typed(), OwnSolve()):
        assert not method.fits_groups
        result = method.adapt(model, y, physics, groups=VOLUME, engine=bench.Engine())
        torch.testing.assert_close(result.image, model(y, physics))


def test_what_cannot_be_grouped_or_applied_says_why(scan, small_backbone, tmp_path):
    (model, y, physics), method = scan, brief("adaptnet", steps=0)
    state, notes = method.fit(model, y, physics), tmp_path / "notes.txt"
    notes.write_text("mine")
    for call, cause in [
        (lambda: method.adapt(model, y, physics, groups=["a"]), "1 group labels for 3"),
        (lambda: method.adapt(model, y, physics, groups="abc"), "pass a list"),
        (lambda: method.adapt(model, y, physics, groups=VOLUME, redraw=lambda: y), "redrawn"),
        (lambda: brief("adaptnet", variant="released").fit(model, y, physics), "does not fit groups"),
        (lambda: brief("auto").apply(model, state, y, physics), "fitted by adaptnet"),
        (lambda: brief("adaptnet", layers=3).apply(model, state, y, physics), "other parameters"),
        (lambda: method.apply(bench.load_model("ct"), state, y, physics), "other weights"),
        (lambda: bench.State.load(small_backbone), "not a fitted state"),
        (lambda: bench.State.load(tmp_path / "absent"), "does not exist"),
        (lambda: state.save(notes), "exists and is not a fitted state"),
    ]:
        with pytest.raises(bench.UsageError, match=cause):
            call()
    assert notes.read_text() == "mine"


def test_a_physics_whose_slices_cannot_be_exchanged_is_refused(scan):
    class Scaled(bench.Physics):
        modality, noiseless = "linear", True

        def __init__(self, scales):
            super().__init__((24, 24))
            self.scales = scales

        def A(self, x):
            return self.scales * x

        A_adjoint = A

        def subset(self, images):
            return Scaled(self.scales[images])

    physics = Scaled(torch.tensor([1.0, 0.5, 0.2]).view(3, 1, 1, 1))
    with pytest.raises(bench.UsageError, match="register_buffer"):
        brief("ddssl").adapt(scan[0], physics.A(example("mri")[0]), physics, groups=VOLUME)


def test_the_example_fits_low_rank_adapters_to_a_volume(own_registry, images, scores):
    path = PACKAGE.parent / "examples" / "low_rank.py"
    assert len(path.read_text().splitlines()) < 40
    used = {ast.unparse(node) for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Attribute)}
    assert {name.split(".")[1] for name in used if name.startswith("bench.")} <= set(bench.__all__)
    load_file(path)
    x, physics = images((32, 32), 3), bench.MRI(bench.make_mask("gaussian", (32, 32), 0.3), 0.02)
    model, y = bench.load_model("brain_noisy"), physics.measure(x)
    result = bench.get_method("low_rank", steps=12, draws=2, null_weight=0).adapt(model, y, physics, groups=VOLUME)
    assert (scores(result.image, x) > scores(model(y, physics), x) + 0.5).all()
    assert result.parameters == 12 * 4 * ((32 + 9) + 7 * (32 + 288) + (1 + 288))
