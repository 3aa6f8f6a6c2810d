"""The folder in which a cluster's workers write their pieces of a map.

`job.json` describes the job whose pieces are `ROW_COLUMN.tif`. A job that replaces it takes the next free version,
with `job.1.json` and `ROW_COLUMN.1.tif`, so the old map's VRT stays whole until the new one is complete.
"""

import hashlib
import json
import os
import re
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from . import _native
from ._job import Job, Window

OWN_NAME = re.compile(r"job(?P<record>\.\d+)?\.json|\d+_\d+(?P<piece>\.\d+)?(\.qml|\.tif(\.aux\.xml|\.texseg-part)?)")


@dataclass(frozen=True)
class Pieces:
    """One job's pieces."""

    folder: Path
    description: str
    # Empty for the first job in the folder, and otherwise such as ".1".
    version: str
    # Whether an earlier run of the same job left its pieces here, and whether another job did.
    is_started: bool
    has_others: bool

    @classmethod
    def find(cls, output: Path, job: Job, side: int) -> Self:
        """Looks for the pieces of an earlier run. It writes nothing."""
        folder = output.with_name(output.name + ".pieces")
        model = hashlib.sha256(job.owner._native.json().encode()).hexdigest()
        description = json.dumps([_native.fingerprint(job), model, side])
        versions = set(_versions(folder).values())
        records = {version: folder / f"job{version}.json" for version in versions}
        same = [own for own, path in records.items() if path.exists() and path.read_text() == description]
        unused = (own for own in (f".{number}" if number else "" for number in count()) if own not in versions)
        version = same[0] if same else next(unused)
        return cls(folder, description, version, bool(same), bool(versions - {version}))

    def start(self) -> None:
        if not self.is_started:
            self.folder.mkdir(exist_ok=True)
            (self.folder / f"job{self.version}.json").write_text(self.description)

    def path(self, window: Window) -> Path:
        return self.folder / f"{window[0]}_{window[1]}{self.version}.tif"

    def remove(self, *, own: bool) -> None:
        """Removes other jobs' pieces, and with `own` this job's too. Files that users put in the folder stay."""
        for path, version in _versions(self.folder).items():
            if own or version != self.version:
                (shutil.rmtree if path.is_dir() else os.remove)(path)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()


def _versions(folder: Path) -> dict[Path, str]:
    """The version of each file in the folder that a job wrote."""
    names = {path: OWN_NAME.fullmatch(path.name) for path in folder.glob("*")}
    return {path: name["record"] or name["piece"] or "" for path, name in names.items() if name}
