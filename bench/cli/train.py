from argparse import Namespace

from bench import ownership
from bench.deadlines import deadline_after
from bench.devices import choose_device
from bench.engine import Engine
from bench.errors import UsageError
from bench.models.checkpoint import read_record
from bench.models.zoo import model_path
from bench.progress import progress
from bench.recipe import Recipe
from bench.registry import get_method
from bench.settings import validated
from bench.training.checks import check_training
from bench.training.loop import train, training_inputs
from bench.yaml_files import parse_overrides


def main(arguments: Namespace) -> int:
    keys, out, deadline = parse_overrides(arguments.keys), arguments.out, deadline_after(arguments.time_limit)
    device = choose_device(keys.pop("device", "auto"))
    engine = validated(Engine, {"precision": keys.pop("precision", "auto")}, "train")
    base = read_record(model_path(arguments.like)).recipe if arguments.like else Recipe()
    if base is None:
        raise UsageError(f"{arguments.like} records no recipe; to train on from it, pass start={arguments.like}")
    values = base.model_dump()
    if arguments.method:
        if not (changes := get_method(arguments.method).own_training()):
            raise UsageError(f"{arguments.method} has no weights of its own to train")
        values = base.for_method(arguments.like or "brain_noisy", changes)
    recipe = validated(Recipe, values | keys, "the recipe")
    check_training(recipe)
    if out.suffix != ".safetensors":
        raise UsageError(f"--out {out}: a checkpoint's name ends in .safetensors")
    if out.exists():
        record = read_record(out)
        if record.inputs == training_inputs(recipe):
            print(f"{out} is already trained: {record.summary()}")
            return 0
        same_words = record.recipe == recipe
        what = "a model that is not known to come from today's data, masks and start" if same_words else "another model"
        raise UsageError(f"{out} holds {what}; remove it or choose another --out")
    ownership.check(out)
    print(f"training {out}: {recipe.summary()}", flush=True)
    last = 0
    with progress(recipe.steps) as update:

        def report(step: int, loss: float) -> None:
            nonlocal last
            update(step, f"step {step}, loss {loss:.4g}")
            last = step
            if step == recipe.steps:  # something else may have been put there in the meantime
                ownership.check(out)

        finished = train(recipe, out, device, engine, deadline=deadline, report=report)
    print(f"wrote {out}" if finished else f"stopped at step {last}; the same command goes on")
    return 0
