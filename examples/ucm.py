"""Captioned pictures: UCM-Captions as it is published, or a user's own in a captions.jsonl."""

from pathlib import Path
from typing import Annotated

import msgspec

from replique import RepliqueError

Captioned = list[tuple[Path, list[str]]]

CAPTIONS_EACH = 5
CLASSES = [
    "agricultural", "airplane", "baseballdiamond", "beach", "buildings", "chaparral",
    "denseresidential", "forest", "freeway", "golfcourse", "harbor", "intersection",
    "mediumresidential", "mobilehomepark", "overpass", "parkinglot", "river", "runway",
    "sparseresidential", "storagetanks", "tenniscourt",
]  # fmt: skip


class Row(msgspec.Struct):
    """A line of captions.jsonl."""

    image: str
    split: str
    captions: Annotated[list[str], msgspec.Meta(min_length=1)]


def read_captions(folder: Path, split: str) -> Captioned:
    """Return each picture's path and its captions, for the split "train" or "test"."""
    own, published = folder / "captions.jsonl", folder / f"{split}_caps.txt"
    if not own.exists() and not published.exists():
        raise RepliqueError(
            f"{folder} has neither {published.name} nor {own.name}. Leave it out to download UCM."
        )
    source = own if own.exists() else published
    try:
        captioned = read_own(folder, split) if own.exists() else read_published(folder, split)
    except (ValueError, IndexError, msgspec.DecodeError) as error:
        raise RepliqueError(f"{source}, {split} split: {error}. See docs/examples.md.") from None
    if not captioned:
        raise RepliqueError(f"{source} has no picture in the {split} split. See docs/examples.md.")
    return captioned


def read_own(folder: Path, split: str) -> Captioned:
    rows = [msgspec.json.decode(line, type=Row) for line in read_lines(folder / "captions.jsonl")]
    return [(folder / row.image, row.captions) for row in rows if row.split == split]


def read_published(folder: Path, split: str) -> Captioned:
    captions = read_lines(folder / f"{split}_caps.txt")
    # The test list repeats a name for each of its captions, and the training list does not.
    names = list(dict.fromkeys(read_lines(folder / f"{split}_filename.txt")))
    if len(captions) != CAPTIONS_EACH * len(names):
        raise ValueError(f"{len(captions)} captions for {len(names)} pictures is not five for each")
    fives = [captions[i : i + CAPTIONS_EACH] for i in range(0, len(captions), CAPTIONS_EACH)]
    return [(picture_path(folder, name), five) for name, five in zip(names, fives, strict=True)]


def picture_path(folder: Path, name: str) -> Path:
    """The captions number the pictures from 1, a hundred to a class: 101.tif is airplane00.tif."""
    class_number, number = divmod(int(Path(name).stem) - 1, 100)
    land_use = CLASSES[class_number]
    return folder / "UCMerced_LandUse" / "Images" / land_use / f"{land_use}{number:02}.tif"


def read_lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
