from argparse import Namespace

from bench.data.datasets import open_dataset
from bench.data.fetch import local_path, obtain, state
from bench.progress import progress


def main(arguments: Namespace) -> int:
    dataset = open_dataset(arguments.name)
    card = dataset.card
    if dataset.root:
        print(f"{dataset.name}: your own copy, with {len(dataset.samples('test'))} readable test images")
        return 0
    if arguments.action == "fetch":
        with progress(len(card.files)) as update:
            for done, file in enumerate(card.files):
                update(done, file.path)
                obtain(card, file)
    faults = [f"{found}: {local_path(card, file)}" for file in card.files if (found := state(card, file)) != "ok"]
    print(*faults, f"{dataset.name}: {len(card.files) - len(faults)} of {len(card.files)} files are in order", sep="\n")
    return int(bool(faults))
