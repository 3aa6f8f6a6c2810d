"""Finds the texseg program, and runs it with its progress shown in QGIS."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtCore import QStandardPaths, Qt

SETTING = "TEXSEG_PROGRAM"
NAME = "texseg.exe" if sys.platform == "win32" else "texseg"
BUNDLED = Path(__file__).with_name("bin") / sys.platform / NAME
ADVICE = "Choose the program under Settings > Options > Processing > Providers > texseg."


class Refusal(Exception):
    """texseg stopped with this message."""


def find_program() -> str:
    """The program that the user chose, or else the plug-in's own, or else the one on the PATH."""
    chosen = ProcessingConfig.getSetting(SETTING)
    if chosen:
        if not Path(chosen).is_file():
            raise QgsProcessingException(f"The texseg program is not at {chosen}. {ADVICE}")
        return str(chosen)
    if BUNDLED.is_file():
        # QGIS drops the files' permissions when it unpacks a plug-in.
        if not os.access(BUNDLED, os.X_OK):
            BUNDLED.chmod(0o755)
        return str(BUNDLED)
    # Unlike `shutil.which` on Windows, this does not look in the current folder.
    found = QStandardPaths.findExecutable(NAME)
    if not found:
        raise QgsProcessingException(f"The texseg program is neither in the plug-in nor on the PATH. {ADVICE}")
    return str(found)


def run(program: str, arguments: list[str], feedback: QgsProcessingFeedback) -> dict[str, Any] | None:
    """Runs a command, and returns its `result` and `text`, or `None` if the user cancelled it."""
    try:
        process = subprocess.Popen(
            [program, "--events", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            # Otherwise Windows opens a console window for it.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise QgsProcessingException(f"{program} does not start: {error.strerror}. {ADVICE}") from None

    def kill() -> None:
        process.kill()

    # The connection is direct because this thread waits on the pipe, and so cannot handle a queued signal.
    connection = feedback.canceled.connect(kill, Qt.ConnectionType.DirectConnection)
    try:
        with process:
            if feedback.isCanceled():
                kill()
            outcome, other_lines = _follow(process, feedback)
    finally:
        feedback.canceled.disconnect(connection)
    if feedback.isCanceled():
        return None
    if process.returncode or outcome is None:
        # Graphics drivers may print lines of their own before the error, and a usage error is followed by advice.
        errors = [line.removeprefix("error: ") for line in other_lines if line.startswith("error: ")]
        raise Refusal("\n".join(errors or [*other_lines, f"{program} stopped with status {process.returncode}."]))
    return outcome


def _follow(process: subprocess.Popen[str], feedback: QgsProcessingFeedback) -> tuple[dict[str, Any] | None, list[str]]:
    """Shows progress and warnings as they come. Returns the event that holds the result, and the remaining lines."""
    outcome, stage, other_lines = None, None, []
    for line in map(str.rstrip, process.stdout or []):
        if line.startswith('{"stage"') and line.endswith("}"):
            event = json.loads(line)
            if event["stage"] != stage:
                stage = event["stage"]
                feedback.setProgressText(stage)
            feedback.setProgress(event["percent"])
        elif line.startswith('{"result"') and line.endswith("}"):
            outcome = json.loads(line)
        elif line.startswith("warning: "):
            feedback.pushWarning(line.removeprefix("warning: "))
        else:
            other_lines.append(line)
    return outcome, other_lines
