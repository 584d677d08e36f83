"""Writing a reconstruction, and its preview."""

from pathlib import Path

import numpy as np

from bench.data.volume import Layout
from bench.errors import UsageError, unknown

ENDINGS = (".nii.gz", ".nii", ".npy", ".png", ".cfl")
BART_DIMENSIONS = 16


def preview_path(out: Path) -> Path:
    ending = next((ending for ending in ENDINGS if out.name.lower().endswith(ending)), None)
    if ending is None:
        raise unknown("output format", out.name, ENDINGS)
    return out.with_name(out.name[: -len(ending)] + "_preview.png")


def output_paths(out: Path) -> list[Path]:
    """The images, the preview, and for BART the header."""
    return [out, preview_path(out), *([out.with_suffix(".hdr")] if out.suffix.lower() == ".cfl" else [])]


def check_output(out: Path, slices: int, is_complex: bool) -> None:
    if out.suffix.lower() == ".png" and slices > 1:
        raise UsageError(f"{out}: a PNG holds one slice, and there are {slices}; write .nii.gz or .npy")
    if out.suffix.lower() == ".png" and is_complex:
        raise UsageError(f"{out}: a PNG holds no complex image; write .nii.gz, .npy or .cfl")


def _write_png(out: Path, image: np.ndarray) -> None:
    """It has 16 bits, and its text field ``peak`` is the value of white."""
    import PIL.Image
    import PIL.PngImagePlugin

    text, peak = PIL.PngImagePlugin.PngInfo(), float(image.max()) or 1
    text.add_text("peak", repr(peak))
    PIL.Image.fromarray(np.rint(image.clip(0) / peak * 65535).astype(np.uint16)).save(out, pnginfo=text)


def _write_nifti(out: Path, images: np.ndarray, layout: Layout) -> None:
    """A viewer shows each slice as the array has it, with its first row at the top."""
    import nibabel

    scan = nibabel.Nifti1Image(np.flip(images, 1).T, np.diag([*layout.voxel[::-1], 1.0]))
    if layout.voxel != Layout().voxel:
        scan.header.set_xyzt_units("mm")
    nibabel.save(scan, out)


def write_images(out: Path, images: np.ndarray, layout: Layout) -> None:
    """(slices, H, W) in the input's scale."""
    ending = out.suffix.lower()
    if ending == ".npy":
        with out.open("wb") as file:
            np.save(file, images[0] if len(images) == 1 else images)
    elif ending == ".cfl":  # its first dimension varies fastest
        order = np.argsort(layout.bart_dimensions)[::-1].tolist()
        images.transpose(order).astype(np.complex64, order="C").tofile(out)
    elif ending == ".png":
        _write_png(out, images[0])
    else:
        _write_nifti(out, images, layout)


def write_bart_header(out: Path, shape: tuple[int, ...], layout: Layout) -> None:
    lengths = dict(zip(layout.bart_dimensions, shape, strict=True))
    dimensions = " ".join(str(lengths.get(dimension, 1)) for dimension in range(BART_DIMENSIONS))
    out.write_text(f"# Dimensions\n{dimensions}\n", encoding="ascii", newline="\n")


def write_preview(out: Path, pictures: dict[str, np.ndarray], layout: Layout) -> None:
    """All on the grey scale of the second picture, which is the result."""
    from matplotlib.figure import Figure

    white = np.percentile([*pictures.values()][1], 99.8)
    figure = Figure((4 * len(pictures), 4.3), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, len(pictures)), pictures.items(), strict=True):
        axes.imshow(picture, "gray", vmin=0, vmax=white, aspect=layout.voxel[1] / layout.voxel[2])
        axes.set_title(title, parse_math=False)
        axes.axis("off")
    figure.savefig(out, dpi=110)
