"""The column `bart`, against the program called by hand."""

import shutil
import subprocess

import numpy as np
import pytest

import bench
from bench.data.formats import read_array
from bench.physics.raw import undersample

needs_bart = pytest.mark.skipif(not shutil.which("bart"), reason="needs the program bart")


@needs_bart
@pytest.mark.parametrize("width", [28, 26, 27])
def test_it_is_barts_own_image_with_and_without_the_measured_samples(tmp_path, kspace_of, width):
    kspace = kspace_of(1, coils=4)[..., 28 - width :]
    mask = (np.arange(width) % 2 == 0) | (abs(np.arange(width) - width // 2) < 7)
    kept = kspace * mask
    (tmp_path / "k.hdr").write_text(f"# Dimensions\n1 32 {width} 4\n")
    (tmp_path / "k.cfl").write_bytes(kept[0].transpose(1, 2, 0).tobytes("F"))
    lines = ["ecalib -m2 -r24 k s", "pics -S -e -l1 -r0.02 -i20 k s x", "rss 16 x plain"]
    lines += ["fmac -s16 x s coils", "fft -u 6 coils all", "pattern k p", "fmac all p own", "saxpy -- -1 own all rest"]
    for line in [*lines, "saxpy 1 k rest merged", "fft -i -u 6 merged images", "rss 8 images with_samples"]:
        subprocess.run(["bart", *line.split()], cwd=tmp_path, check=True, capture_output=True)
    y, physics = undersample(kept, np.tile(mask, (32, 1)))
    for name in ("plain", "with_samples"):
        method = bench.get_method("bart", sets=2, weight=0.02, iterations=20, keep_samples=name != "plain")
        theirs = abs(read_array(tmp_path / f"{name}.cfl").squeeze())
        np.testing.assert_allclose(method.adapt(None, y, physics).image[0, 0], theirs, atol=1e-4)


@needs_bart
def test_the_oracle_is_the_best_of_its_settings_inside_the_body(raw, tmp_path, kspace_of):
    np.save(tmp_path / "scan.npy", kspace_of(1, coils=4)[0])
    keys = {"datasets": tmp_path / "scan.npy", "ratios": [0.7]}
    settings = {"iterations": 10, "sets": [1, 2], "weight": [0.0007, 0.002, 0.006, 0.018]}
    each = raw(**keys, methods=["bart"], method={"bart": settings})
    best = raw(**keys, methods=[{"name": "bart", "options": {"candidates": True, "iterations": 10}, "oracle": True}])
    assert each.body_psnr.nunique() >= 4
    assert best.body_psnr.item() == pytest.approx(each.body_psnr.max())


def test_without_the_program_its_column_is_left_out(raw, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert set(raw(methods=["zero_filled", "bart"]).method) == {"zero_filled"}
    with pytest.raises(bench.UsageError, match="needs the program bart"):
        raw(methods=["bart"])
