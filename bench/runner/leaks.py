"""Refusing to score a model on an image that it was trained on."""

import functools
from collections.abc import Iterable, Sequence

from bench.data.datasets import Dataset, Sample
from bench.errors import UsageError
from bench.runner.weights import Weights
from bench.training.data import file_fingerprint, image_fingerprint


def refuse_seen_images(dataset: Dataset, samples: Sequence[Sample], models: Iterable[Weights]) -> None:
    """Images are compared by content, so no name, folder or size hides one."""
    seen_by = {weights: weights.seen.union(weights.record.seen or ()) for weights in models}
    if not any(seen_by.values()):
        return
    of_file = functools.cache(file_fingerprint)
    fingerprints = {sample: {of_file(sample.path), image_fingerprint(dataset, sample)} for sample in samples}
    for weights, seen in seen_by.items():
        if leaked := [sample for sample in samples if fingerprints[sample] & seen]:
            name = dataset.origin or dataset.name
            raise UsageError(
                f"{weights.name} was trained on {len(leaked)} of the {len(samples)} images of {name} that it "
                f"would be scored on, the first being in {leaked[0].path}. Score it on other scans: "
                "in a folder of your own, put different people under train/ and test/"
            )
