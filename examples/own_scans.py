"""Benchmark and train on a folder of your own scans. The folder is made here from files that come with pydicom."""

import shutil
import subprocess
import sys
from pathlib import Path

from pydicom.data import get_testdata_file

import bench

folder = Path("my scans")
for split, name in {"train": "MR_small.dcm", "test": "examples_overlay.dcm"}.items():  # two different people
    (folder / split).mkdir(parents=True, exist_ok=True)
    shutil.copy(get_testdata_file(name, download=False), folder / split)

train = ["train", "--out", "mine.safetensors", f"dataset={folder}", "start=brain_noisy", "size=[64,64]"]
subprocess.run([sys.executable, "-m", "bench", *train, "steps=10", "batch=1", "lr=5e-5"], check=True)

rows = bench.run(
    "mri_noisy",
    scale="quick",
    datasets=[folder],
    masks=["radial"],
    ratios=[0.25],
    backbones=["brain_noisy", "mine.safetensors"],
    methods=["zero_filled", "pretrained"],
    out="runs/own_scans",
)
print(rows[["sample", "backbone", "method", "psnr"]])
