"""Writes the tables in src/geo/epsg from PROJ's database, which holds the EPSG dataset and Esri's names and codes.

python tools/epsg.py /usr/share/proj/proj.db

Every installation of PROJ, GDAL, QGIS or pyproj has a proj.db. Use the newest that you can get.
"""

import math
import re
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

Cells = tuple[object, ...]
FOLDER = Path(__file__).parent.parent / "src" / "geo" / "epsg"
# Esri's own codes lie above EPSG's, so one number names either.
WANTED = "(auth_name = 'EPSG' OR (auth_name = 'ESRI' AND CAST(code AS INTEGER) > 32767 AND NOT deprecated))"
SEXAGESIMAL = 9110
LONGITUDE_ROTATION, GEOGRAPHIC_OFFSETS = 9601, 9619
ARC_SECOND = math.radians(1 / 3600)


def plain(name: str) -> str:
    """The form in which texseg compares names."""
    return re.sub(r"[^a-z0-9+]", "", re.sub(r"^(D|GCS)_", "", name).lower())


class Database:
    def __init__(self, path: str) -> None:
        self.connection = sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro", uri=True)
        self.connection.row_factory = sqlite3.Row
        self.units = {(row["auth_name"], row["code"]): row for row in self.select("unit_of_measure", "1")}
        self.systems = {(row["auth_name"], row["code"]): row for row in self.select("geodetic_crs", "1")}
        self.aliases = defaultdict(list)
        for row in self.select("alias_name", "1"):
            self.aliases[row["table_name"], row["code"]].append((row["source"], row["alt_name"]))
        self.axes = defaultdict(list)
        for row in self.select("axis", "1 ORDER BY coordinate_system_order"):
            self.axes[row["coordinate_system_auth_name"], row["coordinate_system_code"]].append(row)
        areas = "usage JOIN extent ON extent.auth_name = extent_auth_name AND extent.code = extent_code"
        self.areas = defaultdict(list)
        for row in self.select(areas, "1"):
            self.areas[row["object_table_name"], row["object_auth_name"], row["object_code"]].append(row)

    def select(self, table: str, condition: str = WANTED) -> list[sqlite3.Row]:
        return self.connection.execute(f"SELECT * FROM {table} WHERE {condition}").fetchall()

    def value(self, row: sqlite3.Row, column: str, unit: str) -> float:
        """A number in metres, degrees or as a plain ratio. `unit` starts the names of its unit's two columns."""
        number: float | None = row[column]
        if not number:
            return 0.0
        if row[f"{unit}_code"] == SEXAGESIMAL:
            degrees, digits = f"{abs(number):.12f}".split(".")
            return math.copysign(int(degrees) + int(digits[:2]) / 60 + int(digits[2:]) / 1e8 / 3600, number)
        measure = self.units[row[f"{unit}_auth_name"], row[f"{unit}_code"]]
        return float(number * measure["conv_factor"] * (180 / math.pi if measure["type"] == "angle" else 1))

    def names(self, table: str, row: sqlite3.Row, sources: tuple[str, ...] = ("ESRI", "ESRI_OLD")) -> str:
        """Its name, then the other spellings that files use."""
        aliases = [name for source, name in self.aliases[table, row["code"]] if source in sources]
        spellings: dict[str, str] = {}
        for name in (row["name"].removesuffix(" ensemble"), *aliases):
            spellings.setdefault(plain(name), name)
        return "|".join(spellings.values())

    def axes_of(self, row: sqlite3.Row) -> list[sqlite3.Row]:
        return self.axes[row["coordinate_system_auth_name"], row["coordinate_system_code"]]

    def datum(self, operation: sqlite3.Row, end: str) -> int | None:
        """The datum at the "source" or "target" end of an operation."""
        system = self.systems.get((operation[f"{end}_crs_auth_name"], operation[f"{end}_crs_code"]))
        return system["datum_code"] if system and system["datum_auth_name"] == "EPSG" else None


def greenwich_datums(db: Database) -> dict[int | None, int | None]:
    """For a datum such as NTF (Paris), the same datum with longitudes counted from Greenwich."""
    rotations = db.select("other_transformation", f"auth_name = 'EPSG' AND method_code = {LONGITUDE_ROTATION}")
    from_greenwich = {row["code"] for row in db.select("geodetic_datum", "prime_meridian_code = 8901")}
    pairs = [(db.datum(row, "source"), db.datum(row, "target")) for row in rotations if not row["deprecated"]]
    return {source: target for source, target in pairs if target in from_greenwich}


def ellipsoids(db: Database) -> Iterator[Cells]:
    for row in db.select("ellipsoid", "auth_name IN ('EPSG', 'ESRI') AND typeof(code) = 'integer'"):
        major, minor = db.value(row, "semi_major_axis", "uom"), db.value(row, "semi_minor_axis", "uom")
        yield row["code"], major, row["inv_flattening"] or (major / (major - minor) if 0 < minor < major else 0)


def datums(db: Database) -> Iterator[Cells]:
    greenwich = greenwich_datums(db)
    major = {code: size for code, size, _ in ellipsoids(db)}
    # EPSG has replaced a few datums, such as SAD69, with others of the same name and size. Only those have shifts.
    live = db.select("geodetic_datum", "auth_name = 'EPSG' AND NOT deprecated")
    current = {(row["name"], major.get(row["ellipsoid_code"])): row["code"] for row in live}
    for row in db.select("geodetic_datum"):
        replacement = current.get((row["name"], major.get(row["ellipsoid_code"])))
        code = replacement if row["deprecated"] and replacement else row["code"]
        names = db.names("geodetic_datum", row, ("ESRI", "ESRI_OLD", "EPSG_OLD", "EPSG", "PROJ"))
        same = greenwich.get(code, code)
        yield row["code"], names, row["ellipsoid_code"], row["prime_meridian_code"], same


def geographic(db: Database) -> Iterator[Cells]:
    for row in db.select("geodetic_crs", f"{WANTED} AND type LIKE 'geographic%'"):
        yield row["code"], row["name"], row["datum_code"], db.axes_of(row)[0]["uom_code"]


def conversions(db: Database) -> Iterator[Cells]:
    for row in db.select("conversion", "auth_name IN ('EPSG', 'ESRI') AND param1_code IS NOT NULL"):
        used = [f"param{n}" for n in range(1, 8) if row[f"param{n}_code"]]
        values = [f"{row[f'{name}_code']}={db.value(row, f'{name}_value', f'{name}_uom'):.14g}" for name in used]
        if row["auth_name"] == "EPSG" or row["code"] > 32767:
            yield row["code"], row["method_name"], " ".join(values)
    # Some of Esri's systems are stored as well-known text. Each gets a conversion with the system's own code.
    for row in db.select("projected_crs", f"{WANTED} AND text_definition LIKE 'PROJCS%'"):
        text = row["text_definition"]
        angle, length = map(float, re.findall(r'UNIT\["[^"]*",([^\],]*)', text)[:2])
        values = []
        for name, number in re.findall(r'PARAMETER\["([^"]*)",([^\]]*)\]', text):
            is_angle = re.search("itude|Meridian|Parallel|Azimuth|Rotation", name)
            unit = length if name.startswith("False") else math.degrees(angle) if is_angle else 1
            values.append(f"{name}={float(number) * unit:.14g}")
        yield row["code"], re.findall(r'PROJECTION\["([^"]*)"', text)[0], " ".join(values)


def projected(db: Database) -> Iterator[Cells]:
    for row in db.select("projected_crs"):
        head = row["code"], db.names("projected_crs", row), row["geodetic_crs_code"]
        if row["conversion_code"]:
            first, second = db.axes_of(row)[:2]
            directions = {first["orientation"], second["orientation"]}
            # GIS programs put easting first, whatever order EPSG gives. Other axes keep their order.
            axes = first["orientation"][0] + second["orientation"][0] if "west" in directions else "en"
            yield (
                *head,
                row["conversion_code"],
                db.units[first["uom_auth_name"], first["uom_code"]]["conv_factor"],
                axes,
            )
        elif row["text_definition"].startswith("PROJCS") and row["geodetic_crs_code"]:
            yield *head, row["code"], float(re.findall(r'UNIT\["[^"]*",([^\],]*)', row["text_definition"])[1]), "en"


def helmert(db: Database, row: sqlite3.Row) -> list[float]:
    """Seven parameters in the position vector convention, about the Earth's centre, as in TOWGS84."""
    x, y, z = (db.value(row, name, "translation_uom") for name in ("tx", "ty", "tz"))
    px, py, pz = (db.value(row, name, "pivot_uom") for name in ("px", "py", "pz"))
    sign = -1 if re.search("Coordinate Frame|CF", row["method_name"]) else 1
    rx, ry, rz = (sign * 3600 * db.value(row, name, "rotation_uom") for name in ("rx", "ry", "rz"))
    scale = db.value(row, "scale_difference", "scale_difference_uom")
    x -= scale * px + ARC_SECOND * (ry * pz - rz * py)
    y -= scale * py + ARC_SECOND * (rz * px - rx * pz)
    z -= scale * pz + ARC_SECOND * (rx * py - ry * px)
    return [x, y, z, rx, ry, rz, scale * 1e6]


def operations(db: Database) -> Iterator[tuple[str, sqlite3.Row, list[float]]]:
    """Each datum shift that needs no grid: its table, its row and its parameters."""
    ours = "auth_name IN ('EPSG', 'PROJ')"
    steps = {}
    for row in db.select("helmert_transformation", f"{ours} AND method_name NOT LIKE '%full matrix%'"):
        steps[row["code"]] = row, helmert(db, row)
        yield "helmert_transformation", *steps[row["code"]]
    for row in db.select("other_transformation", ours):
        if row["method_code"] == LONGITUDE_ROTATION:
            steps[row["code"]] = row, [0.0] * 7
        elif row["method_code"] == GEOGRAPHIC_OFFSETS:
            yield (
                "other_transformation",
                row,
                [3600 * db.value(row, f"param{n}_value", f"param{n}_uom") for n in (2, 1)],
            )
    for row in db.select("concatenated_operation", ours):
        chain = db.select("concatenated_operation_step", f"operation_code = '{row['code']}' ORDER BY step_number")
        if all(link["step_code"] in steps for link in chain):
            datum, total = db.datum(row, "source"), [0.0] * 7
            for step, parameters in (steps[link["step_code"]] for link in chain):
                forward = db.datum(step, "source") == datum
                datum = db.datum(step, "target" if forward else "source")
                # The rotations are so small that the steps' parameters add.
                total = [a + (b if forward else -b) for a, b in zip(total, parameters, strict=True)]
            yield "concatenated_operation", row, total


def shifts(db: Database) -> Iterator[Cells]:
    """In the order that PROJ prefers them: on land, the most accurate, no shift, the most local, the newest."""
    greenwich, found = greenwich_datums(db), []
    replaced = db.select("supersession", "same_source_target_crs AND replacement_table_name <> 'grid_transformation'")
    superseded = {row["superseded_code"] for row in replaced}
    for table, row, parameters in operations(db):
        ends = [greenwich.get(datum, datum) for datum in (db.datum(row, "source"), db.datum(row, "target"))]
        if row["deprecated"] or row["code"] in superseded or None in ends or ends[0] == ends[1]:
            continue
        accuracy = 999 if row["accuracy"] is None else row["accuracy"]
        numbers = parameters if any(parameters[3:]) else parameters[:3]
        age = -row["code"] if isinstance(row["code"], int) else 0
        for area in db.areas[table, row["auth_name"], row["code"]]:
            west, south, east, north = box = [area[name] for name in ("west_lon", "south_lat", "east_lon", "north_lat")]
            size = ((east - west) % 360 or 360) * (math.sin(math.radians(north)) - math.sin(math.radians(south)))
            cells = *ends, accuracy, *(" ".join(f"{round(n, 7) + 0:.11g}" for n in part) for part in (box, numbers))
            found.append((("- offshore" in area["name"], accuracy, any(numbers), size, age), cells))
    yield from dict.fromkeys(cells for _, cells in sorted(found))


def write(name: str, columns: str, rows: Iterable[Cells]) -> None:
    lines = ("\t".join(f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row) for row in rows)
    (FOLDER / f"{name}.tsv").write_text("\n".join([columns.replace(", ", "\t"), *lines, ""]), "utf-8", newline="\n")


def main() -> None:
    db = Database(sys.argv[1])
    units = db.select("unit_of_measure", "auth_name = 'EPSG' AND conv_factor AND type IN ('length', 'angle')")
    meridians = [(row["code"], db.value(row, "longitude", "uom")) for row in db.select("prime_meridian")]
    compound = [(row["code"], row["horiz_crs_code"]) for row in db.select("compound_crs")]
    for name, columns, rows in [
        ("units", "code, metres or radians", [(row["code"], row["conv_factor"]) for row in units]),
        ("meridians", "code, degrees", meridians),
        ("ellipsoids", "code, semi-major axis, inverse flattening", ellipsoids(db)),
        ("datums", "code, names, ellipsoid, meridian, datum in the table of shifts", datums(db)),
        ("geographic", "code, name, datum, unit", geographic(db)),
        ("conversions", "code, method, parameters in degrees and metres", conversions(db)),
        ("projected", "code, names, geographic system, conversion, metres in its unit, axes", projected(db)),
        ("compound", "code, horizontal system", compound),
    ]:
        write(name, columns, sorted((row for row in rows if isinstance(row[0], int)), key=lambda row: int(str(row[0]))))
    write("shifts", "source datum, target datum, accuracy, west south east north, parameters", shifts(db))
    about = {row["key"]: row["value"] for row in db.select("metadata", "1")}
    (FOLDER / "NOTICE").write_text(
        f"tools/epsg.py made these tables from the database of PROJ {about['PROJ.VERSION']}.\n\n"
        f"They hold part of the EPSG Geodetic Parameter Dataset {about['EPSG.VERSION']} ({about['EPSG.DATE']}), "
        "which IOGP owns.\nIts terms of use are at https://epsg.org/terms-of-use.html. "
        "Parameters are converted to one set of units and one convention.\n\n"
        f"Codes above 32767 and some names are Esri's ({about['ESRI.VERSION']}), under the Apache License 2.0.\n",
        newline="\n",
    )


if __name__ == "__main__":
    main()
