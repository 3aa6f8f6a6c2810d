"""Builds the downloads: a zip of the program for Linux and for Windows, the QGIS plug-in with both, and the wheel.

Run it on Debian or Ubuntu for x86-64, with maturin and gcc-mingw-w64-x86-64. Each program that is not given is built.
"""

import argparse
import base64
import hashlib
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from notices import ROOT, notices, output_of

LINUX, WINDOWS = "x86_64-unknown-linux-gnu", "x86_64-pc-windows-gnu"
PLUGIN = ROOT / "qgis/texseg_qgis"
# The runtimes of MinGW and of Visual C++, which a bare Windows lacks.
FOREIGN_DLL = re.compile(r"DLL Name: ((?:lib|zlib|vcruntime|msvcp)\S*)", re.IGNORECASE)

Files = dict[str, bytes]


def run(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, check=True)


def built(profile: str, target: str = "") -> Path:
    """The folder in which cargo leaves its programs."""
    return ROOT / "target" / target / ("debug" if profile == "dev" else profile)


def build_linux(profile: str) -> Path:
    # With the whole workspace, the wheel can reuse this build of the library.
    run("cargo", "build", "--locked", "--workspace", "--profile", profile, "--target-dir", "target")
    return built(profile) / "texseg"


def build_windows(profile: str) -> Path:
    run("bash", "tools/cross-build", WINDOWS, "--profile", profile, "--target-dir", "target")
    return built(profile, WINDOWS) / "texseg.exe"


def build_wheel(profile: str, folder: str) -> Path:
    run("maturin", "build", "--locked", "--profile", profile, "--out", folder)
    return next(Path(folder).glob("*.whl"))


def check_dlls(program: Path) -> None:
    missing = FOREIGN_DLL.findall(output_of("x86_64-w64-mingw32-objdump", "--private-headers", str(program.resolve())))
    if missing:
        sys.exit(f"{program} needs {', '.join(missing)}, which Windows does not have.")


def inside(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": contents for name, contents in files.items()}


def plugin_files(version: str) -> Files:
    files = {path.name: path.read_bytes() for path in PLUGIN.iterdir() if path.is_file()}
    files["metadata.txt"] = re.sub(rb"(?m)^version=.*$", f"version={version}".encode(), files["metadata.txt"])
    return files


def wheel_files(wheel: Path, licences: Files) -> Files:
    """The wheel's files with these licences added, which its RECORD must list too."""
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    record = next(name for name in files if name.endswith(".dist-info/RECORD"))
    lines = files.pop(record).decode().splitlines()
    for name, contents in inside(record.replace("/RECORD", "/licenses"), licences).items():
        if name not in files:
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
            lines.append(f"{name},sha256={digest},{len(contents)}")
            files[name] = contents
    return files | {record: "\n".join([*lines, ""]).encode()}


def write_zip(path: Path, files: Files) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in files.items():
            # Every entry has the same fixed date, so the same programs give the same zip.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.endswith(("/texseg", ".so")) else 0o100644) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    print(f"{path} ({path.stat().st_size / 1e6:.1f} MB)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "target/dist", help="where to write [default: target/dist]")
    parser.add_argument("--profile", default="release", help="the cargo profile of what is built [default: release]")
    parser.add_argument("--linux", type=Path, metavar="PROGRAM", help="a texseg that is already built")
    parser.add_argument("--windows", type=Path, metavar="PROGRAM", help="a texseg.exe that is already built")
    parser.add_argument("--wheel", type=Path, help="a wheel that is already built")
    given = parser.parse_args()
    for path in filter(None, [given.linux, given.windows, given.wheel]):
        if not path.is_file():
            parser.error(f"{path} is not a file")

    linux_licences, windows_licences = notices(LINUX), notices(WINDOWS)
    linux = {"texseg": (given.linux or build_linux(given.profile)).read_bytes(), **linux_licences}
    with tempfile.TemporaryDirectory() as folder:
        wheel = given.wheel or build_wheel(given.profile, folder)
        python = wheel_files(wheel, linux_licences)
    exe = given.windows or build_windows(given.profile)
    check_dlls(exe)
    windows = {"texseg.exe": exe.read_bytes(), **windows_licences}

    version = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]["version"]
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*")]
    manual = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in pages}
    given.out.mkdir(parents=True, exist_ok=True)
    for name, files in {f"texseg-{version}-linux-x86_64": linux, f"texseg-{version}-windows-x86_64": windows}.items():
        write_zip(given.out / f"{name}.zip", inside(name, files | manual))
    # The folders are named as Python's `sys.platform` names the systems.
    plugin = plugin_files(version) | inside("bin/linux", linux) | inside("bin/win32", windows)
    write_zip(given.out / f"texseg-{version}-qgis.zip", inside(PLUGIN.name, plugin))
    write_zip(given.out / wheel.name, python)


if __name__ == "__main__":
    main()
