"""The examples' data sets, each fetched once into the user's cache, as it is published."""

import sys
from pathlib import Path
from zipfile import BadZipFile

import pooch

from replique import RepliqueError

CACHE = pooch.os_cache("replique")

MNIST = "https://storage.googleapis.com/cvdf-datasets/mnist"
MNIST_SHA256 = {
    "train-images-idx3": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
# Version 1.0.10. GitHub zips it on demand, so it is pinned by its commit and not by a checksum.
FSDD = (
    "https://codeload.github.com/Jakobovski/free-spoken-digit-dataset/zip/"
    "d6938f9bf1545aa66d8489fc9f1385a7abd64282"
)
# TorchGeo's copy of the makers' archive, with the checksum that TorchGeo gives for it.
UCM_PICTURES = (
    "https://hf.co/datasets/torchgeo/ucmerced/resolve/"
    "7c5ef3454d9b1cccfa7ccde0c01fc8f00a45909a/UCMerced_LandUse.zip"
)
UCM_SHA256 = "06c539ef28703a58fb07bd2837991ac7c48b813b00bb12ac197efd813a18daeb"
UCM_CAPTIONS = (
    "https://raw.githubusercontent.com/ZhanYang-nwpu/PE-RSITR/"
    "cc84c59743b8cf6735418c83a1f61d9e89e31c8c/data/ucm_precomp"
)


def mnist() -> Path:
    folder = CACHE / "mnist"
    for name, sha256 in MNIST_SHA256.items():
        fetch(f"{MNIST}/{name}-ubyte.gz", folder / f"{name}-ubyte.gz", sha256)
    return folder


def fsdd() -> Path:
    folder = CACHE / "fsdd"
    fetch(FSDD, folder / "fsdd.zip")
    return folder


def ucm() -> Path:
    folder = CACHE / "ucm"
    for name in ("train_caps", "train_filename", "test_caps", "test_filename"):
        fetch(f"{UCM_CAPTIONS}/{name}.txt", folder / f"{name}.txt")
    fetch(UCM_PICTURES, folder / "UCMerced_LandUse.zip", UCM_SHA256)
    return folder


def fetch(url: str, path: Path, sha256: str | None = None) -> None:
    """Download a file unless it is already there. A zip is unpacked beside itself."""
    if not path.exists():
        print(f"Downloading {path.name} into {path.parent}", file=sys.stderr)
    pooch.get_logger().setLevel("WARNING")  # its notes are advice for programmers
    unzip = pooch.Unzip(extract_dir=".") if path.suffix == ".zip" else None
    try:
        pooch.retrieve(url, sha256, path.name, path.parent, unzip)
    except BadZipFile:
        raise RepliqueError(f"{path} is damaged. Delete it and try again.") from None
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise RepliqueError(
            f"Could not download {url} ({cause}). Try again, or save it yourself as {path}."
        ) from None
