"""Prints src/geo/datums.txt: each datum's names, and its shifts to WGS 84 in the order that PROJ prefers them.

python tools/datums.py > src/geo/datums.txt
"""

import math
import re
import warnings

from pyproj import CRS, Transformer, database
from pyproj.enums import PJType
from pyproj.transformer import TransformerGroup

PARAMETERS = ("x", "y", "z", "rx", "ry", "rz", "s")
PLAIN_STEPS = {"pipeline", "noop", "axisswap", "unitconvert", "longlat", "cart", "push", "pop"}
ARC_SECOND = math.radians(1 / 3600)


def helmert(step: str) -> list[float]:
    """One step's seven parameters, in the position vector convention and about the Earth's centre."""
    terms = dict(term.partition("=")[::2] for term in step.split())
    x, y, z, rx, ry, rz, s, px, py, pz = (float(terms.get(name, 0)) for name in (*PARAMETERS, "px", "py", "pz"))
    if terms.get("convention") == "coordinate_frame":
        rx, ry, rz = -rx, -ry, -rz
    x -= s * 1e-6 * px + ARC_SECOND * (ry * pz - rz * py)
    y -= s * 1e-6 * py + ARC_SECOND * (rz * px - rx * pz)
    z -= s * 1e-6 * pz + ARC_SECOND * (rx * py - ry * px)
    return [-value if "inv" in terms else value for value in (x, y, z, rx, ry, rz, s)]


def shift(operation: Transformer) -> str | None:
    """An operation's area and parameters, unless it needs more than Helmert steps or is a mere guess."""
    methods = set(re.findall(r"proj=(\w+)", operation.definition))
    if methods - PLAIN_STEPS - {"helmert", "molobadekas"} or operation.accuracy < 0 or not operation.area_of_use:
        return None
    steps = [helmert(step) for step in operation.definition.split(" step ") if re.search("helmert|molobadekas", step)]
    # The rotations are so small that steps add.
    total = [sum(step[index] for step in steps) for index in range(7)]
    numbers = (*operation.area_of_use.bounds, *(total if any(total[3:]) else total[:3]))
    return ",".join(f"{round(number, 6) + 0:.10g}" for number in numbers)


def preference(operation: Transformer) -> tuple[bool, float, float]:
    """Those on land first, since the box of an offshore one covers land too. Then the most accurate and most local."""
    area = operation.area_of_use
    if not area:
        return True, operation.accuracy, math.inf
    return (
        "- offshore" in area.name,
        operation.accuracy,
        ((area.east - area.west) % 360 or 360) * (area.north - area.south),
    )


def line(crs: CRS) -> str:
    texts = [crs.to_wkt(dialect) for dialect in ("WKT2_2019", "WKT1_GDAL", "WKT1_ESRI")]
    names = [name for text in texts for name in re.findall(r'(?:DATUM|ENSEMBLE)\["([^"]*)"', text)]
    spellings = {re.sub(r"^D_|[\W_]", "", name).lower(): name for name in names}
    operations = sorted(TransformerGroup(crs, 4326).transformers, key=preference)
    shifts = ["-180,-90,180,90,0,0,0"] if crs.to_epsg() == 4326 else filter(None, map(shift, operations))
    return "\t".join([str(crs.to_epsg()), "|".join(spellings.values()), *dict.fromkeys(shifts)])


def main() -> None:
    warnings.simplefilter("ignore")
    version = database.get_database_metadata("EPSG.VERSION")
    print(f"# Made by tools/datums.py from the EPSG Geodetic Parameter Dataset {version}, which IOGP owns.")
    print("# Its terms of use are at https://epsg.org/terms-of-use.html. Parameters are converted to one convention.")
    print("# The code of a geographic system, its datum's names, then for each shift: west,south,east,north,towgs84.")
    codes = sorted(
        map(int, database.get_codes("EPSG", PJType.GEOGRAPHIC_2D_CRS)), key=lambda code: (code != 4326, code)
    )
    for code in codes:
        print(line(CRS.from_epsg(code)))


if __name__ == "__main__":
    main()
