"""Writing a reconstruction, and the picture of before and after."""

from pathlib import Path

import numpy as np

from bench.errors import UsageError, unknown

ENDINGS = (".nii.gz", ".nii", ".npy", ".png")


def preview_path(out: Path) -> Path:
    ending = next((ending for ending in ENDINGS if out.name.lower().endswith(ending)), None)
    if ending is None:
        raise unknown("output format", out.name, ENDINGS)
    return out.with_name(out.name[: -len(ending)] + "_preview.png")


def check_output(out: Path, slices: int) -> None:
    preview_path(out)
    if out.suffix.lower() == ".png" and slices > 1:
        raise UsageError(f"{out}: a PNG holds one slice, and there are {slices}; write .nii.gz or .npy")


def write_images(out: Path, images: np.ndarray) -> None:
    """(slices, H, W) in the input's scale. A PNG has 16 bits, and its text field ``peak`` is the value of white."""
    if out.suffix.lower() == ".npy":
        with out.open("wb") as file:
            np.save(file, images[0] if len(images) == 1 else images)
    elif out.suffix.lower() == ".png":
        import PIL.Image
        import PIL.PngImagePlugin

        text, peak = PIL.PngImagePlugin.PngInfo(), float(images.max()) or 1
        text.add_text("peak", repr(peak))
        PIL.Image.fromarray(np.rint(images[0].clip(0) / peak * 65535).astype(np.uint16)).save(out, pnginfo=text)
    else:
        import nibabel

        nibabel.save(nibabel.Nifti1Image(np.flip(images, 1).T, np.eye(4)), out)


def write_preview(out: Path, pictures: dict[str, np.ndarray]) -> None:
    """On the last picture's grey scale."""
    from matplotlib.figure import Figure

    white, figure = (
        np.percentile([*pictures.values()][-1], 99.8),
        Figure((4 * len(pictures), 4.3), layout="constrained"),
    )
    for axes, (title, picture) in zip(figure.subplots(1, len(pictures)), pictures.items(), strict=True):
        axes.imshow(picture, "gray", vmin=0, vmax=white)
        axes.set_title(title, parse_math=False)
        axes.axis("off")
    figure.savefig(out, dpi=110)
