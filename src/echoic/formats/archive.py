"""Files of named groups of plain arrays, in NumPy's `.npz` form and never with pickle."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echoic.errors import InputError
from echoic.formats.writing import drafted

LARGEST_CONTENT = 1_000_000_000

Groups = defaultdict[str, dict[str, NDArray[Any]]]


def write_archive(path: Path, groups: Mapping[str, Mapping[str, Any]]) -> None:
    """Replaces the file in one step, so that a crash leaves the old one whole."""
    arrays = {
        f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()
    }
    with drafted(path, replace=True) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_archive(path: Path, kind: str) -> Groups:
    """`kind` names the group that the file must have."""
    groups: Groups = defaultdict(dict)
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_CONTENT:
                raise InputError(f"{path} is too large for a {kind}: the limit is 1 GB")
            for member in archive.namelist():
                group, _, name = member.removesuffix(".npy").rpartition("/")
                groups[group][name] = np.lib.format.read_array(archive.open(member), allow_pickle=False)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except (OSError, ValueError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error):
        groups.clear()
    if kind not in groups:
        raise InputError(f"{path} is damaged, or is not an echoic {kind}")
    return groups
