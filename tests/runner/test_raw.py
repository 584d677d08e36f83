"""The suite `raw`, from files of k-space to rows."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

import bench
from bench import UsageError
from bench.locations import PACKAGE

NETWORKS = """
import deepinv
from deepinv.models import DnCNN

def denoiser():
    return DnCNN(2, 2, depth=3, nf=4, pretrained=None)

def varnet():
    return deepinv.models.VarNet(denoiser(), num_cascades=1, mode="e2e-varnet")

def modl():
    return deepinv.models.MoDL(denoiser(), num_iter=1)

def unet():
    return deepinv.models.ArtifactRemoval(deepinv.models.UNet(2, 2, scales=2, channels_per_scale=[4, 8]))

def real():
    return deepinv.models.ArtifactRemoval(DnCNN(1, 1, depth=3, nf=4, pretrained=None))
"""
ADAPTING = ["auto", "adaptnet", "full_tuning", "bias_tuning", "gain_tuning", "ddssl", "ttt", "zs_ssl"]
SMALL = ["--suite=raw", "--scale=quick", "--out=run", "masks=equispaced", "ratios=0.5", "figures=[]", "precision=fp32"]


def magnitudes(kspace):
    coil_images = np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(kspace, (-2, -1)), norm="ortho"), (-2, -1))
    return np.linalg.norm(coil_images, axis=1)


def write_fastmri(path, kspace, mask=None):
    """As in the official files, the reference is cropped, and a single coil has no axis."""
    with h5py.File(path, "w") as file:
        stored = kspace if mask is None else kspace * mask
        is_single = kspace.shape[1] == 1
        file["kspace"] = stored[:, 0] if is_single else stored
        file["reconstruction_esc" if is_single else "reconstruction_rss"] = magnitudes(kspace)[:, 6:26, 4:24]
        if mask is not None:
            file["mask"] = mask


def test_every_format_at_full_sampling_gives_its_reference_back(raw, tmp_path, kspace_of):
    (folder := tmp_path / "scans").mkdir()
    write_fastmri(folder / "multi.h5", kspace_of(2))
    write_fastmri(folder / "single.h5", kspace_of(1, coils=1))
    np.save(folder / "array.npy", kspace_of(1, coils=2)[0])
    (folder / "bart.hdr").write_text("# Dimensions\n32 28 1 4\n")
    kspace_of(1, coils=4)[0].transpose(0, 2, 1).tofile(folder / "bart.cfl")
    rows = raw(datasets=folder, ratios=[1, 0.5])
    full, half = rows[rows.ratio == 1], rows[rows.ratio == 0.5]
    assert sorted(full["size"]) == ["20x20"] * 3 + ["32x28"] * 2
    assert (full.psnr > 40).all()  # combining coils by their maps drops some of the reference's noise
    assert (half.psnr < 35).all()


def test_rows_hold_the_scores_of_the_saved_images_and_one_mask_serves_a_volume(raw, tmp_path, kspace_of):
    kspace = kspace_of(2) * np.float32([1, 0.1])[:, None, None, None]
    write_fastmri(tmp_path / "scan.h5", kspace)
    rows, references = raw(datasets=tmp_path / "scan.h5"), magnitudes(kspace)[:, 6:26, 4:24]
    for row, reference in zip(rows.itertuples(), references, strict=True):
        image = np.load(tmp_path / "run" / row.image) * reference.max()
        clipped = image.clip(0, reference.max())
        assert row.nmse == pytest.approx(((clipped - reference) ** 2).sum() / (reference**2).sum(), rel=1e-3)
        assert row.volume_mse == pytest.approx(((image - reference) ** 2).mean() / references.max() ** 2, rel=1e-3)
    assert rows.hfen.between(0.01, 1).all()

    write_fastmri(tmp_path / "scan.h5", kspace[[0, 0]] * np.float32([1, 0.5])[:, None, None, None])
    twins = raw(datasets=tmp_path / "scan.h5", masks="random_lines")
    assert twins.psnr[0] == pytest.approx(twins.psnr[1], abs=1e-3)


def test_kspace_that_changes_behind_the_same_reference_is_computed_again(raw, tmp_path, kspace_of):
    keys = []
    for sign in (1, -1):
        write_fastmri(tmp_path / "scan.h5", sign * kspace_of(1))
        keys.append(raw(datasets=tmp_path / "scan.h5").key[0])
    assert keys[0] != keys[1]


def test_an_undersampled_file_takes_only_its_own_mask(raw, tmp_path, kspace_of):
    columns = (np.arange(28) % 4 == 0) | (abs(np.arange(28) - 14) < 5)
    write_fastmri(tmp_path / "scan.h5", kspace_of(1), columns)
    with pytest.raises(UsageError, match=r"pass masks=\[own\]"):
        raw(datasets=tmp_path / "scan.h5")
    row = raw(datasets=tmp_path / "scan.h5", masks="own").iloc[0]
    assert (row.status, row["mask"], row.ratio, row.sampled) == ("ok", "own", 0.5, columns.mean())


def test_a_suite_of_images_says_that_it_took_magnitudes(tiny, tmp_path, kspace_of):
    write_fastmri(tmp_path / "scan.h5", kspace_of(1))
    tiny(datasets=tmp_path / "scan.h5", methods="zero_filled")
    assert "magnitude" in (tmp_path / "run/tables/table1.md").read_text()


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("backbones=brain_noisy", "brain_noisy takes real images of one channel"),
        ("methods=pnp", "prior_natural takes real images of one channel"),
        ("datasets=sample", "holds images"),
        ("size=[32,32]", "size is for simulated scans"),
        ("noise=0.1", "noise is for simulated scans"),
        ("protocols=redrawn", "redrawn is for simulated scans"),
        ("masks=own", "holds no mask of its own"),
        ("ratios=0.05", "coil maps need"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(cli, key, cause):
    status, _, error = cli("run", *SMALL, key)
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error


def test_without_a_backbone_the_run_says_what_it_leaves_out(capsys, tmp_path):
    bench.run("raw", scale="quick", out=tmp_path, dry_run=True, backbones=[])
    assert "left out, since the suite names no backbone: pretrained, ddssl" in capsys.readouterr().out
    with pytest.raises(UsageError, match="pretrained needs a backbone"):
        bench.run("raw", scale="quick", out=tmp_path, backbones=[], methods=["pretrained"])


def test_the_reference_names_its_scans_and_the_shipped_backbone_beats_zero_filling(tmp_path):
    keys = {"datasets": ["sample_raw"], "methods": ["zero_filled", "pretrained"], "only": ["multi_coil"]}
    rows = bench.run("raw", scale="reference", out=tmp_path / "run", quiet=True, **keys)
    psnr = rows.pivot(index=["subject", "mask"], columns="method", values="body_psnr")
    gain = (psnr.pretrained - psnr.zero_filled).mean()
    assert set(rows.backbone) == {"general"}
    assert gain > 2
    assert f"{gain:+.2f}" in (tmp_path / "run/tables/raw_gains.md").read_text()
    table = (tmp_path / "run/tables/raw.md").read_text()
    assert all(word in table for word in ("Lines 1/4", "Points 1/6", *rows.subject))


@pytest.mark.usefixtures("own_registry")
@pytest.mark.parametrize("network", ["varnet", "modl", "unet"])
def test_deepinvs_networks_go_through_the_command_line_with_every_method(cli, tmp_path, kspace_of, network):
    (tmp_path / "nets.py").write_text(NETWORKS)
    np.save(tmp_path / "scan.npy", kspace_of(1, coils=2)[0])
    few_draws = [f"method.{name}.draws=1" for name in ADAPTING[1:5]]
    status, _, _ = cli("run", *SMALL, "datasets=scan.npy", f"backbones=[nets.py:{network}]", "steps=2", *few_draws)
    rows = pd.read_csv(tmp_path / "run/samples.csv").set_index("method")
    assert (status, set(rows.status)) == (0, {"ok"})
    assert (rows.parameters[ADAPTING] > 0).all()
    assert (rows.psnr[ADAPTING] != rows.psnr["pretrained"]).all()
    assert list(json.loads((tmp_path / "run/run.json").read_text())["weights"]) == [f"nets.{network}"]


@pytest.mark.usefixtures("own_registry")
def test_a_network_for_real_images_is_told_why_it_fails(cli, tmp_path):
    (tmp_path / "nets.py").write_text(NETWORKS)
    status, _, error = cli("run", *SMALL, "backbones=[nets.py:real]", "methods=[zero_filled,pretrained]")
    assert (status, error.count("\n")) == (1, 1)
    assert "with nets.real failed" in error
    assert "channel" in error


@pytest.mark.data
def test_the_example_puts_a_trained_modl_in_a_latex_table(tmp_path, monkeypatch):
    source = (PACKAGE.parent / "examples/modl_on_raw.py").read_text()
    assert len(source.splitlines()) < 30
    brief = source.replace("range(1200)", "range(2)").replace('"steps": 30', '"steps": 1, "figures": []')
    monkeypatch.chdir(tmp_path)
    with torch.random.fork_rng(devices=[]):
        exec(brief.replace('scale="full"', 'scale="quick", samples=1'), {})
    assert set(pd.read_csv("runs/modl/samples.csv").status) == {"ok"}
    assert "Weights MoDL" in (tmp_path / "runs/modl/tables/raw.tex").read_text()
