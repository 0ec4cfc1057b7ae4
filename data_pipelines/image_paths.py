"""Finding pictures by the paths that labelling tools write, which are often another machine's."""

import collections
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts it before an upload's name
_UPLOADED = "/"  # marks a base name without that prefix, since no folder has this name


class NameIndex:
    """Paths with forward slashes, looked up by how they end."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = collections.defaultdict(list)
        for name in dict.fromkeys(names):
            endings = _endings(name)
            for ending in (*endings, (_UPLOADED, _before_upload(name))):
                self._by_ending[ending].append(name)

    def closest(self, name: str) -> list[str]:
        """Those that share the longest ending with `name`, its base name at least."""
        endings = _endings(name)
        endings += [(_before_upload(name),), (_UPLOADED, *endings[-1])]
        return next(filter(None, map(self._by_ending.get, endings)), [])

    def ending_alike(self, name: str) -> list[str]:
        """The closest, but for those in which a folder has another name."""
        folders = _endings(name)[0][-2::-1]
        return [
            n for n in self.closest(name) if all(map(str.__eq__, folders, _endings(n)[0][-2::-1]))
        ]


def find_images(names: Iterable[str], folder: Path, *others: Path) -> dict[str, str]:
    """Each name's file, relative to `folder`, where there is no doubt about it.

    A name is a path from `folder` or from one of `others`, or else ends like one file in `folder`.
    """
    found, lost = {}, []
    for name in dict.fromkeys(names):
        # Path's own test raises for a name that is too long, as a URL can be.
        home = next((h for h in (folder, *others) if os.path.isfile(h / name)), None)  # noqa: PTH113
        if home is None:
            lost.append(name)
        else:
            found[name] = name if home == folder else _relative(home / name, folder)
    if not lost:
        return found
    files = NameIndex(path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    guesses = {name: close[0] for name in lost if len(close := files.closest(name)) == 1}
    claims = collections.Counter([*found.values(), *guesses.values()])
    return found | {name: file for name, file in guesses.items() if claims[file] == 1}


def _relative(path: Path, folder: Path) -> str:
    # `folder` may be a link, from which `..` leads elsewhere.
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


def _endings(name: str) -> list[tuple[str, ...]]:
    """Of a path or a URL, longest first."""
    *folders, base = re.split(r"/|\?d=", unquote(name))
    parts = (*(part for part in folders if part not in ("", ".")), base.partition("?")[0])
    return [parts[start:] for start in range(len(parts))]


def _before_upload(name: str) -> str:
    return _UPLOAD_PREFIX.sub("", _endings(name)[-1][0])
