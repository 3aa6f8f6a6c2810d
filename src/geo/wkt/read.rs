//! From well-known text to a definition.

use super::tree::{GEOGRAPHIC, Node};
use crate::geo::conversion::Conversion;
use crate::geo::definition::{
    Axes, DEGREE, Datum, Definition, Ellipsoid, Geographic, PARIS_MERIDIAN, Projected, plain_name, seven_parameters,
};
use crate::geo::method::Parameter;
use crate::geo::shift::DatumShift;
use crate::geo::{epsg, proj_string};

/// The system that the text defines, and its code if it has one.
///
/// Some dialects cannot state all of a system, such as its axes. So where the text has the code or the name of a system
/// in the EPSG table, and contradicts nothing there, the table's definition is used.
pub fn read(tree: &Node) -> Result<(Definition, Option<u32>), String> {
    let system = tree.horizontal();
    let mut stated = as_stated(system)?;
    let to_wgs84 = stated_shift(tree)?.or(stated.geographic.datum.to_wgs84.take());
    let by_name = || if system.is_projected() { epsg::projected_named(system.name()) } else { &[] }.iter().copied();
    let identify = |code: u32| {
        let known = epsg::system(code).filter(|known| stated.is_consistent_with(known))?;
        // EPSG has moved some systems to a newer datum, so a code counts even where the datum differs. A name does not.
        let datum = stated.geographic.datum.code.filter(|_| Some(code) != system.code());
        let axes = stated_axes(system).ok()?.zip(known.projected.as_ref());
        let same_axes = axes.is_none_or(|(axes, known)| axes == known.axes);
        (same_axes && datum.is_none_or(|datum| is_close(datum, &known))).then_some((known, Some(code)))
    };
    let identified = system.code().and_then(identify).or_else(|| by_name().find_map(identify));
    // A code that is newer than the table is kept, so that two files that both state it match.
    let (mut definition, code) =
        identified.unwrap_or_else(|| (stated, system.code().filter(|&code| epsg::system(code).is_none())));
    definition.geographic.datum.to_wgs84 = to_wgs84;
    Ok((definition, code))
}

/// Whether a datum is that of a known system, or one that needs no shift to it.
fn is_close(datum: u32, known: &Definition) -> bool {
    let shift = epsg::datum(datum).and_then(|datum| DatumShift::new(&datum, &known.geographic.datum));
    shift.is_some_and(|shift| shift.is_null())
}

fn as_stated(system: &Node) -> Result<Definition, String> {
    if system.is_local() {
        return Err("it is a local grid, which is not tied to the Earth".into());
    }
    let base =
        if system.is_projected() { system.child(GEOGRAPHIC) } else { Some(system).filter(|it| it.is(GEOGRAPHIC)) };
    let is_geocentric =
        |base: &Node| base.child(&["CS"]).is_some_and(|axes| axes.name().eq_ignore_ascii_case("Cartesian"));
    let base = base.filter(|base| base.child(&["DERIVINGCONVERSION"]).is_none() && !is_geocentric(base));
    let geographic = geographic(base.ok_or("it is neither a geographic nor a projected system")?)?;
    let name = system.name().to_owned();
    if let Some(extension) = system.children(&["EXTENSION"]).find(|extension| extension.name() == "PROJ4") {
        // GDAL puts here what version 1 cannot say, and then the rest of the text is only approximate.
        let mut definition = proj_string::read(extension.values.get(1).unwrap_or(&""))?;
        if definition.geographic.datum.ellipsoid.is_like(geographic.datum.ellipsoid) {
            definition.geographic = geographic;
        }
        return Ok(Definition { name, ..definition });
    }
    let projected = system.is_projected().then(|| projected(system, geographic.unit)).transpose()?;
    Ok(Definition { name, geographic, projected })
}

fn geographic(node: &Node) -> Result<Geographic, String> {
    // The size of a degree is often written with too few digits.
    let unit = node.unit().filter(|unit| (unit / DEGREE - 1.0).abs() > 1e-5).unwrap_or(DEGREE);
    let datum = node.child(&["DATUM", "GEODETICDATUM", "TRF", "ENSEMBLE"]).ok_or("it has no datum")?;
    let ellipsoid = datum.child(&["SPHEROID", "ELLIPSOID"]).and_then(|node| {
        Some(Ellipsoid { major: node.number(1)? * node.unit().unwrap_or(1.0), inverse_flattening: node.number(2)? })
    });
    let ellipsoid = ellipsoid.ok_or("it has no ellipsoid")?;
    let meridian = node.child(&["PRIMEM", "PRIMEMERIDIAN"]).map_or(Some(0.0), |meridian| {
        // Version 1 has it in degrees whatever the system's unit, though some writers give Paris in grads.
        let is_paris =
            plain_name(meridian.name()) == "paris" && (meridian.number(1)? * 0.9 - PARIS_MERIDIAN).abs() < 1e-6;
        let unit = meridian.unit().unwrap_or(if node.is(&["GEOGCS"]) && !is_paris { DEGREE } else { unit });
        Some(meridian.number(1)? * unit / DEGREE)
    });
    let meridian = meridian.ok_or("its prime meridian is not a number")?;
    let coded = datum.code().and_then(epsg::datum).or_else(|| Some(epsg::geographic(node.code()?)?.datum));
    let known = coded.filter(|known| known.ellipsoid.is_like(ellipsoid));
    let code = known.or_else(|| epsg::datum_named(datum.name(), ellipsoid)).and_then(|known| known.code);
    let datum = Datum { name: datum.name().to_owned(), code, ellipsoid, meridian, to_wgs84: None };
    Ok(Geographic { name: node.name().to_owned(), datum, unit })
}

fn projected(system: &Node, angle_unit: f64) -> Result<Projected, String> {
    let unit = system.unit().ok_or("it has no unit")?;
    let holder = system.child(&["CONVERSION"]).unwrap_or(system);
    let method = holder.child(&["PROJECTION", "METHOD"]).ok_or("it names no projection method")?;
    let value = |parameter: Parameter, node: &Node| {
        let factor = match node.unit() {
            own if parameter.is_angle() => own.unwrap_or(angle_unit) / DEGREE,
            own => own.unwrap_or(if parameter.is_false_origin() { unit } else { 1.0 }),
        };
        Some(node.number(1)? * factor)
    };
    let conversion =
        Conversion::named(method.name(), holder.children(&["PARAMETER"]).map(|node| (node.name(), node)), value);
    Ok(Projected { axes: stated_axes(system)?.unwrap_or_else(|| conversion.implied_axes()), conversion, unit })
}

fn stated_axes(system: &Node) -> Result<Option<Axes>, String> {
    let initials: String =
        system.children(&["AXIS"]).take(2).filter_map(|axis| axis.values.get(1)?.chars().next()).collect();
    // GDAL once wrote UNKNOWN or OTHER for the axes of polar systems.
    if initials.len() < 2 || initials.contains(['U', 'O']) {
        return Ok(None);
    }
    Ok(Some(Axes::of_initials(&initials).ok_or("texseg does not understand the directions of its axes")?))
}

/// The Helmert parameters to WGS 84 that the text states, in `TOWGS84` or as a bound system of version 2.
fn stated_shift(tree: &Node) -> Result<Option<Vec<f64>>, String> {
    let bound = tree.find(&["BOUNDCRS"]).filter(|bound| std::ptr::eq(bound.horizontal(), tree.horizontal()));
    let numbers: Option<Vec<f64>> = if let Some(shift) = tree.horizontal().find(&["TOWGS84"]) {
        (0..shift.values.len()).map(|index| shift.number(index)).collect()
    } else if let Some(bound) = bound {
        let Some(shift) =
            bound.child(&["ABRIDGEDTRANSFORMATION"]).filter(|shift| shift.child(&["PARAMETERFILE"]).is_none())
        else {
            // A grid is the better form of a shift that the EPSG table also has without one.
            return Ok(None);
        };
        abridged_parameters(bound, shift)
    } else {
        return Ok(None);
    };
    seven_parameters(&numbers.unwrap_or_default()).map(Some)
}

/// Version 2 gives metres, arc-seconds and a scale near 1, and has two conventions for the sign of rotations.
fn abridged_parameters(bound: &Node, shift: &Node) -> Option<Vec<f64>> {
    bound.child(&["TARGETCRS"])?.find(GEOGRAPHIC).filter(|target| plain_name(target.name()) == "wgs84")?;
    let is_coordinate_frame = plain_name(shift.child(&["METHOD"])?.name()).starts_with("coordinateframe");
    let value = |node: &Node| match plain_name(node.name()) {
        name if name.ends_with("translation") => node.number(1),
        name if name.ends_with("rotation") => {
            Some(if is_coordinate_frame { -node.number(1)? } else { node.number(1)? })
        }
        name if name == "scaledifference" => Some((node.number(1)? - 1.0) * 1e6),
        _ => None,
    };
    shift.children(&["PARAMETER"]).map(value).collect()
}
