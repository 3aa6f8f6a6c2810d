"""Gathers the licences of the third-party code that is linked into texseg, which must go with every download."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LICENCE_NAMES = ("license", "licence", "copying", "copyright", "notice")
# Debian's copy of the terms of the start-up code that MinGW links into Windows programs.
MINGW_TERMS = Path("/usr/share/doc/mingw-w64-common/copyright")
PREFACE = """\
texseg is under the MIT licence or the Apache License 2.0, at your option. It includes the third-party work below.

It is based in part on the work of the Independent JPEG Group, and includes SQLite, which is in the public domain.
Rust's standard library is under the same two licences as texseg, and RUST-LIBRARY-NOTICES.html has its notices.
Where a library offers a choice, as Zstandard does between BSD and GPL, texseg takes the permissive licence.
Where a library names its licence and ships no text, LICENSE-MIT or LICENSE-APACHE has those terms."""


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def linked_crates(target: str) -> list[dict[str, Any]]:
    """Cargo's metadata for the crates that the command or the Python package links on this target."""
    tree = ["--workspace", "--edges", "normal,no-proc-macro", "--prefix", "none", "--format", "{p}"]
    linked = {tuple(line.split()[:2]) for line in output_of("cargo", "tree", "--target", target, *tree).splitlines()}
    metadata = output_of("cargo", "metadata", "--locked", "--format-version", "1", "--filter-platform", target)
    crates = json.loads(metadata)["packages"]
    return [crate for crate in crates if crate["source"] and (crate["name"], f"v{crate['version']}") in linked]


def licence_texts(crate: dict[str, Any]) -> list[str]:
    """Its own licence files, and those of any C library that it carries in a subfolder."""
    folder = Path(crate["manifest_path"]).parent
    files = sorted([*folder.glob("*"), *folder.glob("*/*")])
    named = [path for path in files if path.name.lower().startswith(LICENCE_NAMES) and path.suffix != ".rs"]
    return [path.read_text(encoding="utf-8", errors="replace").strip() for path in named if path.is_file()]


def notices(target: str) -> dict[str, bytes]:
    """The files to ship with a build for this target, by name."""
    # Many crates have the very same text, which is given once.
    users = defaultdict(list)
    users[(ROOT / "src/geo/epsg/NOTICE").read_text(encoding="utf-8").strip()].append("Coordinate systems")
    if "windows" in target:
        users[MINGW_TERMS.read_text(encoding="utf-8").strip()].append("The MinGW-w64 runtime")
    for crate in linked_crates(target):
        holders = ", ".join(crate["authors"]) or f"the authors of {crate['name']}"
        for text in licence_texts(crate) or [f"Copyright {holders}"]:
            users[text].append(f"{crate['name']} {crate['version']} ({crate['license']})")
    sections = ["\n".join(["=" * 79, *names, "-" * 79, text]) for text, names in users.items()]
    toolchain = Path(output_of("rustc", "--print", "sysroot").strip())
    return {
        "THIRD-PARTY-NOTICES.txt": "\n\n".join([PREFACE, *sections, ""]).encode(),
        "RUST-LIBRARY-NOTICES.html": (toolchain / "share/doc/rust/COPYRIGHT-library.html").read_bytes(),
        **{name: (ROOT / name).read_bytes() for name in ("LICENSE-MIT", "LICENSE-APACHE")},
    }
