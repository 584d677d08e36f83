from argparse import Namespace

from bench.data.cards import Split
from bench.data.datasets import Dataset, open_dataset
from bench.data.fetch import local_path, obtain, state
from bench.progress import progress


def _print_images(dataset: Dataset) -> None:
    """Read every split, and say which file each name in the results stands for."""
    splits: list[Split] = dataset.splits if dataset.is_divided else ["test"]
    for split in splits:
        samples = dataset.samples(split)
        print(f"{dataset.name}: your own copy, with {len(samples)} readable {split} images")
        names = {sample.path: sample.name.removesuffix(f"#{sample.index}") for sample in samples}
        for path, name in names.items():
            print(f"  {name}: {path}")


def main(arguments: Namespace) -> int:
    dataset = open_dataset(arguments.name, arguments.raw)
    card = dataset.card
    if dataset.root:
        _print_images(dataset)
        return 0
    if arguments.action == "fetch":
        with progress(len(card.files)) as update:
            for done, file in enumerate(card.files):
                update(done, file.path)
                obtain(card, file)
    faults = [f"{found}: {local_path(card, file)}" for file in card.files if (found := state(card, file)) != "ok"]
    if dataset.origin and arguments.action == "check" and not faults:
        _print_images(dataset)
    print(*faults, f"{dataset.name}: {len(card.files) - len(faults)} of {len(card.files)} files are in order", sep="\n")
    return int(bool(faults))
