//! From a definition to OGC's well-known text, version 1, which is what GeoPackages hold.

use crate::geo::definition::{Axes, DEGREE, Definition, Geographic, Projected};
use crate::geo::epsg::LAST_EPSG_CODE;
use crate::geo::method::{KROVAK, Parameter};

pub fn write(definition: &Definition, code: Option<u32>) -> String {
    let authority = code.map_or(String::new(), |code| {
        format!(r#",AUTHORITY["{}","{code}"]"#, if code > LAST_EPSG_CODE { "ESRI" } else { "EPSG" })
    });
    let base = geographic(&definition.geographic);
    match &definition.projected {
        None => format!("GEOGCS[{base}{authority}]"),
        Some(map) => {
            let rest = projected(map, definition.geographic.unit);
            format!("PROJCS[{},GEOGCS[{base}],{rest}{authority}]", quoted(&definition.name))
        }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "'"))
}

fn geographic(Geographic { name, datum, unit }: &Geographic) -> String {
    let (major, inverse_flattening) = (datum.ellipsoid.major, datum.ellipsoid.inverse_flattening);
    let shift = datum.to_wgs84.as_ref().map_or(String::new(), |shift| format!(",TOWGS84{shift:?}"));
    let meridian = if datum.meridian == 0.0 { "Greenwich" } else { "unnamed" };
    format!(
        r#"{},DATUM[{},SPHEROID["unnamed",{major},{inverse_flattening}]{shift}],PRIMEM["{meridian}",{}],UNIT["{}",{unit}]"#,
        quoted(name),
        quoted(&datum.name),
        datum.meridian,
        if *unit == DEGREE { "degree" } else { "unnamed" },
    )
}

fn projected(Projected { conversion, unit, axes }: &Projected, angle_unit: f64) -> String {
    let method = conversion.method.as_ref().map_or_else(|name| quoted(name), |method| quoted(method.name()));
    let parameter = |(&parameter, &value): (&Parameter, &f64)| {
        let is_pseudo = parameter == Parameter::FirstParallel && conversion.method == Ok(KROVAK);
        let name = if is_pseudo { "pseudo_standard_parallel_1" } else { parameter.name() };
        let value = match parameter {
            _ if parameter.is_angle() => value * (DEGREE / angle_unit),
            _ if parameter.is_false_origin() => value / unit,
            _ => value,
        };
        format!(r#",PARAMETER["{name}",{value}]"#)
    };
    let parameters: String = conversion.parameters.iter().map(parameter).collect();
    let Axes([x, y]) = axes;
    let [x, y] =
        [x, y].map(|direction| format!(r#"AXIS["{direction:?}ing",{}]"#, format!("{direction:?}").to_uppercase()));
    let unit_name = if *unit == 1.0 { "metre" } else { "unnamed" };
    format!(r#"PROJECTION[{method}]{parameters},UNIT["{unit_name}",{unit}],{x},{y}"#)
}
