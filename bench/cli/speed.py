import json
import math
import multiprocessing
import sys
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.context import BaseContext
from typing import Any

from tabulate import tabulate

from bench import limits, ownership
from bench.cores import limit_threads
from bench.devices import choose_device
from bench.errors import unknown
from bench.settings import validated
from bench.speed.cases import CASES, Workload, measure
from bench.yaml_files import parse_overrides

MARK = b'\n  "seconds_per_image": '  # what tells a file of release 0.2.0 from a user's own


def _table(rows: list[dict[str, Any]]) -> str:
    plain = {row["case"]: row["seconds_per_image"] for row in rows if row["engine"] == "plain"}
    lines = [
        {key: value for key, value in row.items() if key != "hardware"}
        | {"against_plain": plain[row["case"]] / row["seconds_per_image"] if row["case"] in plain else None}
        for row in rows
    ]
    return f"{tabulate(lines, 'keys', floatfmt='.3f')}\n\nOn {rows[0]['hardware']}."


def _fresh_processes() -> BaseContext:
    """Where it can, each starts from one that has imported the libraries and done nothing else."""
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([measure.__module__])
    return context


def main(arguments: Namespace) -> int:
    workload = validated(Workload, parse_overrides(arguments.keys), "speed")
    for name in arguments.case or ():
        if name not in CASES:
            raise unknown("case", name, CASES)
    limits.check(workload.samples or 0, limits.MOST_BATCH, "samples")
    limits.check(workload.steps or 0, limits.MOST_STEPS, "steps")
    limits.check((workload.samples or 1) * math.prod(workload.size or ()), limits.MOST_PIXELS, "pixels in one batch")
    choose_device(workload.device)
    if arguments.json:
        ownership.check(arguments.json, MARK)
    rows = []
    with ProcessPoolExecutor(1, _fresh_processes(), limit_threads, max_tasks_per_child=1) as pool:
        for name in arguments.case or CASES:
            for engine in arguments.engine or ("plain", "compiled", "fast"):
                rows.append(pool.submit(measure, name, engine, workload).result())
                print(f"{name}, {engine}: {rows[-1]['seconds_per_image']:.3f} s an image", file=sys.stderr)
                if arguments.json:
                    ownership.write_text(arguments.json, json.dumps(rows, indent=1) + "\n", MARK)
    print(_table(rows))
    return 0
