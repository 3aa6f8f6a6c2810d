"""A Processing algorithm that runs one texseg command. Each parameter is the flag of the same name."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    NULL,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterString,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
)

from . import program
from .inputs import Inputs
from .parameters import advanced
from .styles import Style, current_style, load_own_style, style_on_loading

Values = dict[str, Any]


class Command(QgsProcessingAlgorithm):
    """A subclass is named after its command, and its docstring is the help in its dialog."""

    title: ClassVar[str]
    # The numbers in the command's result that models and scripts get as outputs, with their labels.
    numbers: ClassVar[dict[str, str]] = {}

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        raise NotImplementedError

    def style(self, result: Values) -> Style:
        """How to style the layers that the command wrote."""
        return load_own_style

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.title

    def shortHelpString(self) -> str:
        # QGIS makes a paragraph of each line.
        return "\n".join(" ".join(paragraph.split()) for paragraph in str(type(self).__doc__).split("\n\n"))

    def createInstance(self) -> Command:
        return type(self)()

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        extra = QgsProcessingParameterString("EXTRA", "More flags, as on the command line", optional=True)
        for definition in [*self.definitions(), advanced(extra)]:
            self.addParameter(definition)
        for key, label in self.numbers.items():
            self.addOutput(QgsProcessingOutputNumber(key.upper(), label))

    def prepareAlgorithm(self, values: Values, context: QgsProcessingContext, _: QgsProcessingFeedback) -> bool:
        """Reads the vector layers' styles, which is safe only here, in QGIS's main thread."""
        self.vectors = {name: self._vector_layer(values, name, context) for name in self._given(values, "source")}
        self.styles = {name: current_style(layer, context) for name, layer in self.vectors.items()}
        return True

    def processAlgorithm(
        self, values: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Values:
        executable = program.find_program()
        rasters, outputs = self._rasters(values, context), self._outputs(values, context)
        _refuse_replacing([*rasters, *self.vectors.values()], outputs)
        flags = [*self._flags(values, context, rasters), *(_flag(name, path) for name, path in outputs.items())]
        with tempfile.TemporaryDirectory(dir=QgsProcessingUtils.tempFolder()) as folder:
            inputs = Inputs(folder, context, feedback)
            for raster in rasters:
                inputs.add_raster(raster)
            for name, style in self.styles.items():
                copy = inputs.export(self.parameterAsSource(values, name, context), style, rasters[0].crs())
                flags.append(_flag(name, copy))
            outcome = self._run(executable, inputs, flags, feedback)
        if outcome is None:
            _remove_unresumable_work(outputs)
            return {}
        # The log is HTML, which would run the spaces of a table together.
        feedback.pushConsoleInfo(inputs.in_users_terms(outcome["text"]).replace("  ", "\N{NO-BREAK SPACE}" * 2))
        for path in outputs.values():
            style_on_loading(path, self.style(outcome["result"]), context)
        return {**outputs, **{key.upper(): outcome["result"].get(key) for key in self.numbers}}

    def _run(self, executable: str, inputs: Inputs, flags: list[str], feedback: QgsProcessingFeedback) -> Values | None:
        """Runs the command, and runs it again after converting each image that it refuses."""
        while True:
            try:
                # Processing replaces outputs without being told to. Its file dialog has already asked.
                return program.run(executable, [self.name(), *inputs.rasters, "--overwrite", *flags], feedback)
            except program.Refusal as refusal:
                if not inputs.convert_refused(str(refusal)):
                    raise QgsProcessingException(inputs.in_users_terms(str(refusal))) from None

    def _given(self, values: Values, *kinds: str) -> list[str]:
        """The names of the parameters of these kinds that have a value or a default."""
        fitting = [definition for definition in self.parameterDefinitions() if definition.type() in kinds]
        return [it.name() for it in fitting if values.get(it.name(), it.defaultValue()) not in (None, "", NULL)]

    def _rasters(self, values: Values, context: QgsProcessingContext) -> list[QgsRasterLayer]:
        first = self.parameterAsRasterLayer(values, "INPUT", context)
        if first is None:
            raise QgsProcessingException(self.invalidRasterError(values, "INPUT"))
        stack = self._given(values, "multilayer")
        return [first, *(layer for name in stack for layer in self.parameterAsLayerList(values, name, context))]

    def _vector_layer(self, values: Values, name: str, context: QgsProcessingContext) -> QgsMapLayer:
        value = values[name]
        whole = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
        layer = self.parameterAsVectorLayer({name: whole}, name, context)
        if layer is None:
            raise QgsProcessingException(self.invalidSourceError(values, name))
        return layer

    def _outputs(self, values: Values, context: QgsProcessingContext) -> dict[str, str]:
        layers, files = ("rasterDestination", "vectorDestination"), ("fileDestination",)
        paths = {name: self.parameterAsOutputLayer(values, name, context) for name in self._given(values, *layers)}
        return paths | {name: self.parameterAsFileOutput(values, name, context) for name in self._given(values, *files)}

    def _flags(self, values: Values, context: QgsProcessingContext, rasters: list[QgsRasterLayer]) -> Iterator[str]:
        """The flags that name no layer and no output."""
        if len(rasters) > 1:
            yield "--stack"
        for name in self._given(values, "boolean"):
            if self.parameterAsBoolean(values, name, context):
                yield _flag(name)
        for name in self._given(values, "number"):
            yield _flag(name, f"{self.parameterAsDouble(values, name, context):.15g}")
        for name in self._given(values, "extent"):
            box = self.parameterAsExtent(values, name, context, rasters[0].crs())
            yield _flag("REGION", f"{box.xMinimum()},{box.yMinimum()},{box.xMaximum()},{box.yMaximum()}")
        for name in self._given(values, "string", "field", "file"):
            text = self.parameterAsString(values, name, context)
            yield from _words(text) if name == "EXTRA" else [_flag(name, text)]


def _flag(name: str, value: object = None) -> str:
    """The flag for a parameter. It is joined to its value, so that no value can be taken for another flag."""
    flag = "--" + name.lower().replace("_", "-")
    return flag if value is None else f"{flag}={value}"


def _words(line: str) -> list[str]:
    """Splits at spaces outside double quotes. Backslashes are plain characters, as Windows' paths need."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    try:
        return list(lexer)
    except ValueError:
        raise QgsProcessingException(f"A quotation mark is not closed in: {line}") from None


def _refuse_replacing(layers: list[QgsMapLayer], outputs: dict[str, str]) -> None:
    """texseg never replaces an input, but it cannot tell where it is given a copy."""
    for layer in layers:
        source = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path") or ""
        for path in outputs.values():
            if os.path.isfile(source) and os.path.isfile(path) and os.path.samefile(source, path):
                raise QgsProcessingException(f"{path} holds the input {layer.name()}. Choose another output.")


def _remove_unresumable_work(outputs: dict[str, str]) -> None:
    """Removes the work folders of a killed run, unless they hold finished tiles that the next run goes on from."""
    for path in outputs.values():
        folder = Path(f"{path}.texseg-part")
        if not (folder / "journal").exists():
            shutil.rmtree(folder, ignore_errors=True)
