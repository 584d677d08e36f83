from typing import Any, TypeVar

Array = TypeVar("Array", bound=Any)


def central_crop(images: Array, size: tuple[int, int] | None) -> Array:
    """At most ``size`` pixels from the centre of the last two axes, as fastMRI crops its references."""
    height, width = size or images.shape[-2:]
    top, left = max(0, (images.shape[-2] - height) // 2), max(0, (images.shape[-1] - width) // 2)
    return images[..., top : top + height, left : left + width]
