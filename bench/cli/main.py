"""Arguments, dispatch and exit statuses."""

import argparse
import atexit
import gc
import importlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import bench
from bench.cores import limit_threads
from bench.data.notices import forget_notices
from bench.errors import UsageError

SCALES = ("quick", "reference", "full")
RESUMING = ("run", "tune", "train", "reproduce", "reconstruct")  # the commands that save their work as they go


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("python -m bench", description="Benchmark test-time adaptation in MRI and CT reconstruction.")
    parser.add_argument("--version", action="version", version=bench.__version__)
    commands = parser.add_subparsers(dest="command", required=True, title="commands")

    def command(name: str, summary: str, keys: str | None = None) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, epilog=keys, allow_abbrev=False)
        sub.set_defaults(takes_keys=keys is not None)
        return sub

    run = command(
        "run",
        "run a suite and write its rows, tables and figures",
        "Any key=value overrides the suite, such as: datasets=[brain] masks=[gaussian] ratios=[0.25] noise=[0.1] "
        "methods=[pretrained,adaptnet] samples=3 size=[192,160] steps=50 method.adaptnet.lr=3e-3 "
        "backbones=[my_net.py:build] group_by=subject",
    )
    run.add_argument("--scale", choices=SCALES, help="default: full on a GPU, else quick")
    run.add_argument("--out", type=Path, metavar="DIR", help="default: results/local/SUITE")
    run.add_argument("--dry-run", action="store_true", help="say what would be trained and computed")

    tune = command(
        "tune",
        "choose each method's settings on validation images, with the same number of trials for each",
        "Keys as for run. To use the result, pass tuned=DIR/tuned.yaml to run.",
    )
    tune.add_argument("--scale", choices=SCALES, default="full", help="default: full")
    tune.add_argument("--out", type=Path, metavar="DIR", help="default: results/local/SUITE_tuning")
    tune.add_argument("--trials", type=int, default=8, metavar="N", help="for each method; at least 8")
    for sweep in (run, tune):
        sweep.add_argument("--suite", required=True, help="a name from 'list suites', or a YAML file")

    tables = command("tables", "write a run's tables again from its rows")
    tables.add_argument("folder", type=Path, metavar="DIR")
    tables.add_argument("--published", action="store_true", help="set the paper's figures beside the measured ones")
    tables.add_argument("--ties", action="store_true", help="mark the methods that cannot be told from the best")
    tables.add_argument("--metrics", nargs="+", metavar="NAME", help="any of psnr, ssim, nmse and hfen")
    tables.add_argument("--convention", metavar="NAME", help="image; for measured k-space also body or fastmri")
    tables.add_argument("--sd", action="store_true", help="print each mean with its standard deviation")
    tables.add_argument("--tests", action="store_true", help="add paired tests against the frozen model")
    tables.add_argument("--against", metavar="LABEL", help="add paired tests against this method instead")

    report = command("report", "judge the papers' claims, and write one offline HTML page with all results")
    report.add_argument("folder", type=Path, metavar="DIR", help="a run, or a folder of runs")
    report.add_argument("--claims", type=Path, metavar="FILE", help="judge these claims instead")

    merge = command("merge", "join runs from different machines, refusing rows that conflict")
    merge.add_argument("sources", nargs="+", type=Path, metavar="RUN", help="a run's folder, or a zip or tar of one")
    merge.add_argument("--out", type=Path, required=True, metavar="DIR")

    check = command("check", "compare every method's PSNR with the baseline; exit 1 on a drift", "Keys as for run.")
    check.add_argument("--update", action="store_true", help="rewrite the baseline")

    train = command(
        "train",
        "train a model; the same command resumes",
        "Any key=value changes the recipe, such as: dataset=knee objective=ddssl start=knee_noisy steps=500. "
        "device and precision are keys too.",
    )
    train.add_argument("--like", metavar="MODEL", help="start from the recipe that this model records")
    train.add_argument("--method", metavar="NAME", help="train this method's own weights, on the data of --like")
    train.add_argument("--out", type=Path, required=True, metavar="FILE", help="the checkpoint, ending in .safetensors")

    reproduce = command(
        "reproduce",
        "compute whatever the reference results lack, most important first",
        "Keys: only (names from the plan), device, precision.",
    )
    reproduce.add_argument("--out", type=Path, metavar="DIR", help="default: results/reference")
    reproduce.add_argument("--dry-run", action="store_true", help="say what is missing")
    for limited in (run, tune, train, reproduce):
        limited.add_argument("--time-limit", type=float, metavar="MIN", help="stop cleanly; the next call goes on")

    reconstruct = command(
        "reconstruct",
        "reconstruct undersampled k-space or a sinogram that has no ground truth",
        "Keys: method, options.NAME, backbone, steps, axes, slices, noise, scale, fit, state, save_state, plugins, "
        "device, precision. For k-space also: maps, sets, coils, complex, keep_samples, shift, coil_images, "
        "select.NAME. For sinograms also: size, angles, centre, counts, flat, dark, projector.",
    )
    reconstruct.add_argument(
        "input", metavar="INPUT", help="a .h5, .mrd, .cfl, .npy, .npz, .mat or .tif file, or a folder of TIFF files"
    )
    reconstruct.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="a .nii, .nii.gz, .npy, .cfl or .png file"
    )

    speed = command(
        "speed", "time the engines on the same work", "Keys: samples, steps, size, device, precision, dataset."
    )
    speed.add_argument("--case", action="append", metavar="NAME", help="repeat to pick several; default: all")
    speed.add_argument("--engine", action="append", choices=("plain", "compiled", "fast"), help="default: all")
    speed.add_argument("--json", type=Path, metavar="FILE")

    command("list", "list what is available").add_argument("what", choices=("methods", "suites", "datasets", "models"))

    data = command("data", "download a data set, or verify its checksums")
    data.add_argument("action", choices=("fetch", "check"))
    data.add_argument("name")
    data.add_argument("--raw", action="store_true", help="read the files as measured k-space")
    return parser


def _imported(name: str) -> ModuleType:
    """What torch loads stays for good, and searching it for garbage would take a fifth of the start-up."""
    if name in sys.modules:
        return sys.modules[name]
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        atexit.register(gc.unfreeze)  # or Triton reports its frozen objects as leaks
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    """0 on success, 1 if work failed or PSNR drifted, 2 for bad input, 130 if interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may hold what the terminal's encoding lacks
    resumes = False
    forget_notices()
    try:
        arguments, keys = _parser().parse_known_args(argv)
        if keys and not arguments.takes_keys:
            raise UsageError(f"unexpected argument {keys[0]!r} (see python -m bench {arguments.command} --help)")
        arguments.keys = keys
        resumes = arguments.command in RESUMING and not getattr(arguments, "dry_run", False)
        command = _imported(f"bench.cli.{arguments.command}")
        if "torch" in sys.modules:  # the light commands never import it
            limit_threads()
        return command.main(arguments)
    except (UsageError, OSError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print(
            "interrupted; the same command goes on from what was saved" if resumes else "interrupted", file=sys.stderr
        )
        return 130
