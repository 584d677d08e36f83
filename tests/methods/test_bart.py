"""The column `bart`, against the program called by hand."""

import shutil
import subprocess

import numpy as np
import pytest

import bench
from bench.data.formats import read_array
from bench.physics.raw import undersample

needs_bart = pytest.mark.skipif(not shutil.which("bart"), reason="needs the program bart")


def lines(width):
    return np.tile((np.arange(width) % 2 == 0) | (abs(np.arange(width) - width // 2) < 7), (32, 1))


@needs_bart
def test_it_is_barts_own_image_with_and_without_the_measured_samples(tmp_path, kspace_of):
    mask = lines(28)
    kept = kspace_of(1, coils=4) * mask
    (tmp_path / "k.hdr").write_text("# Dimensions\n1 32 28 4\n")
    (tmp_path / "k.cfl").write_bytes(kept[0].transpose(1, 2, 0).tobytes("F"))
    steps = ["ecalib -m2 -r24 k s", "pics -S -e -l1 -r0.02 -i20 k s x", "rss 16 x plain"]
    steps += ["fmac -s16 x s coils", "fft -u 6 coils all", "pattern k p", "fmac all p own", "saxpy -- -1 own all rest"]
    for line in [*steps, "saxpy 1 k rest merged", "fft -i -u 6 merged images", "rss 8 images with_samples"]:
        subprocess.run(["bart", *line.split()], cwd=tmp_path, check=True, capture_output=True)
    y, physics = undersample(kept, mask)
    for name in ("plain", "with_samples"):
        method = bench.get_method("bart", sets=2, weight=0.02, iterations=20, keep_samples=name != "plain")
        theirs = abs(read_array(tmp_path / f"{name}.cfl").squeeze())
        np.testing.assert_allclose(method.adapt(None, y, physics).image[0, 0], theirs, atol=1e-4)


@needs_bart
@pytest.mark.parametrize("width", [25, 26, 27])
def test_the_measured_samples_bring_the_image_nearer_the_full_scans_at_any_size(kspace_of, width):
    kspace = kspace_of(1, coils=4)[..., 14 - width // 2 :][..., :width]
    truth = np.linalg.norm(np.fft.fftshift(np.fft.ifft2(kspace[0], norm="ortho"), (1, 2)), axis=0)
    y, physics = undersample(kspace, lines(width))
    plain, kept = (bench.get_method("bart", keep_samples=keep).adapt(None, y, physics).image for keep in (False, True))
    assert np.linalg.norm(kept[0, 0].numpy() - truth) < np.linalg.norm(plain[0, 0].numpy() - truth)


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


@needs_bart
def test_a_centre_narrower_than_barts_kernel_gets_an_image(raw):
    rows = raw(methods=["zero_filled", "bart"], ratios=[0.25], samples=1, method={"bart": {"iterations": 20}})
    zero_filled, bart = rows.body_psnr
    assert bart > zero_filled
