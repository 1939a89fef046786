"""Turns what a caller gives as a problem into the body of an upload."""

from __future__ import annotations

import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._attributes import problem_body

ProblemSource = Mapping[str, Any] | str | os.PathLike[str] | bytes
"""A problem's JSON as a mapping; the path of a package's folder, its zip or a JSON file; or a zip's bytes."""


@contextmanager
def upload_of(problem: ProblemSource) -> Iterator[tuple[bytes | Path, bool]]:
    """Gives the body, and whether its texts are in Base64. A package is never whole in memory."""
    if isinstance(problem, Mapping):
        yield problem_body(problem)
    elif isinstance(problem, bytes):
        yield problem, False
    elif not (path := Path(problem).resolve(strict=True)).is_dir():
        yield path, False
    else:
        with tempfile.TemporaryDirectory(prefix="gavel-package-") as folder:
            packed = Path(folder, "package.zip")
            with zipfile.ZipFile(
                packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for file in files_in(path, (path,)):
                    archive.write(file, file.relative_to(path))
            yield packed, False


def files_in(folder: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    """Follows links as the server does. `parents` are the real folders from the package's own to this one."""
    for entry in sorted(folder.iterdir()):
        if entry.name == ".git":
            continue
        target = entry.resolve(strict=True)
        # A stranger's package must not make the client upload the caller's other files.
        if not target.is_relative_to(parents[0]):
            raise ValueError(f"{entry} is a link that leads out of the package")
        if target in parents:
            raise ValueError(f"{entry} is a link to a folder that holds it")
        if target.is_dir():
            yield from files_in(entry, (*parents, target))
        elif target.is_file():
            yield entry
