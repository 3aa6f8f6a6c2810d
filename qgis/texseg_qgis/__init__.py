"""Adds texseg's commands to QGIS's Processing Toolbox."""

from .provider import Plugin


def classFactory(iface: object) -> Plugin:
    """QGIS calls this to load the plug-in."""
    return Plugin()
