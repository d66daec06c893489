"""The one way in which a folder is walked."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

COMPUTERS_OWN = {
    *("$recycle.bin", "recycler", "recycled", "system volume information", "__macosx", "lost+found"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "network trash folder"),
}


def listing(folder: Path) -> list[os.DirEntry[str]]:
    """In name order, without what is hidden, or kept by a computer or an editor for itself."""
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    audacitys = {f"{entry.name[:-4]}_data" for entry in entries if entry.name.endswith(".aup")}
    return [entry for entry in entries if not _is_hidden(entry) and entry.name not in audacitys]


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith((".", "~$")) or entry.name.lower() in COMPUTERS_OWN:
        return True
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0) if os.name == "nt" else 0
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN)


def walk(folder: Path) -> Iterator[tuple[Path, list[Path] | None]]:
    """Each folder once, through links too, with its files: None if it cannot be listed."""
    seen, waiting, linked = set[str](), [folder], list[Path]()
    while waiting or linked:
        if (real := os.path.realpath(here := (waiting or linked).pop())) in seen:
            continue
        seen.add(real)
        try:
            entries = listing(here)
        except OSError:
            yield here, None
            continue
        files = []
        for entry in entries:
            path = here / entry.name
            # A link that leads nowhere may be to a disk that is not there.
            if os.path.isdir(entry) or (entry.is_symlink() and not path.suffix and not os.path.exists(entry)):  # noqa: PTH110, PTH112
                (linked if entry.is_symlink() else waiting).append(path)
            elif entry.is_symlink() or entry.is_file():
                files.append(path)
        yield here, files
