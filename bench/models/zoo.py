"""Models by name or path. Finding one needs no torch."""

from pathlib import Path

from bench.data.cards import named_card
from bench.data.fetch import obtain
from bench.errors import unknown
from bench.locations import WEIGHTS

RELEASED = "adaptnet_release"


def shipped_models() -> list[str]:
    return sorted(path.stem for path in WEIGHTS.glob("*.safetensors"))


def model_path(name: str | Path) -> Path:
    """The file of a shipped model, of AdaptNet's released checkpoint (downloaded once), or at the path ``name``."""
    if name in shipped_models():
        return WEIGHTS / f"{name}.safetensors"
    if name == RELEASED:
        card = named_card(RELEASED)
        return obtain(card, next(file for file in card.files if file.path.endswith(".pkl")))
    if not Path(name).expanduser().is_file():
        raise unknown("model", str(name), [*shipped_models(), RELEASED, "or the path of a checkpoint"])
    return Path(name).expanduser()
