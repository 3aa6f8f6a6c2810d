//! Coordinate systems, in each way that files spell them, against PROJ.

use std::collections::BTreeMap;

use serde::Deserialize;
use texseg::geo::{Affine, Crs, GeoKeys, Georef, Point, Reprojection};

/// A line that `systems.py` prints.
#[derive(Deserialize)]
struct System {
    code: String,
    degrees: Point,
    /// `None` if PROJ cannot compute the system.
    place: Option<Place>,
    spellings: BTreeMap<String, Spelling>,
}

/// Where PROJ puts [`System::degrees`], the metres in a unit, and the area on the ground of a square there.
#[derive(Deserialize)]
struct Place {
    point: Point,
    metres: f64,
    side: f64,
    area: f64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Keys(Vec<u16>, Vec<f64>, String),
}

impl Spelling {
    fn crs(&self) -> Crs {
        match self {
            Self::Text(text) => Crs::parse(text).unwrap(),
            Self::Keys(directory, doubles, ascii) => {
                Crs::GeoKeys(GeoKeys { directory: directory.clone(), doubles: doubles.clone(), ascii: ascii.clone() })
            }
        }
    }
}

/// How many systems a check was made on, and what went wrong where it failed.
type Results = BTreeMap<String, (usize, Vec<String>)>;

/// Checks that a point in WGS 84 lands within `tolerance` metres of PROJ's place, that each spelling is recognized as
/// the same system as the code, and that areas are right.
fn check(codes: &str, tolerance: f64) -> Option<Results> {
    let mut python = crate::support::python()?;
    let output = python.args(["-c", include_str!("systems.py")]).args(codes.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut results = Results::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let system: System = serde_json::from_str(line).unwrap();
        let mut record = |check: String, fault: Option<String>| {
            let (count, faults) = results.entry(check).or_default();
            *count += 1;
            faults.extend(fault.map(|fault| format!("{} ({fault})", system.code)));
        };
        let coded = system.spellings["code"].crs();
        let written = coded.text().map(|text| ("texseg's own WKT", Crs::parse(&text).unwrap()));
        for (name, crs) in system.spellings.iter().map(|(name, spelling)| (&**name, spelling.crs())).chain(written) {
            record(format!("not moved, {name}"), (!crs.same_as(&coded)).then(|| "moved or refused".to_owned()));
            let Some(Place { point: [x, y], metres, .. }) = system.place else { continue };
            let ours = Reprojection::new(&Crs::WGS84, &crs).ok().and_then(|to| to.apply(system.degrees));
            let offset = ours.map(|[a, b]| (a - x).hypot(b - y) * metres);
            let fault = offset.map_or(Some("refused".to_owned()), |it| (it > tolerance).then(|| format!("{it:.2} m")));
            record(format!("PROJ's place, {name}"), fault);
        }
        if let Some(Place { point: [x, y], side, area, .. }) = system.place {
            let georef = Georef {
                transform: Some(Affine([x, side, 0.0, y, 0.0, -side])),
                crs: Some(coded),
                ..Georef::default()
            };
            let ratio = georef.ground().and_then(|ground| ground.pixel_area(0.5, 0.5)).map(|ours| ours / area);
            let fault = ratio.filter(|ratio| (ratio - 1.0).abs() > 1e-3).map(|ratio| format!("{ratio:.4} times"));
            record("area right or none".to_owned(), fault);
        }
    }
    Some(results)
}

#[test]
fn systems_in_every_spelling_agree_with_proj() {
    let codes = "32633 32707 3857 3395 2953 3067 2263 2227 2154 3035 5070 3577 3413 3031 2193 25832 2048 3375 4326 4269 \
        27700 28992 2056 31467 26711 26718 4807 29902 23032 7855 6339 31370 2100 5514 3763 31983 29193 32410 \
        3399 3397 9377 9473 22717 3167 27200 6247 ESRI:54003 ESRI:54009 ESRI:102003";
    let Some(results) = check(codes, 0.1) else { return };
    let faults = Vec::from_iter(results.iter().filter(|(_, (_, faults))| !faults.is_empty()));
    assert!(faults.is_empty(), "{faults:#?}");
}

/// `cargo test --release --test suite every_projected_system -- --ignored --nocapture`
#[test]
#[ignore = "PROJ takes about five minutes"]
fn every_projected_system_agrees_with_proj() {
    let Some(results) = check("", 1.0) else { return };
    let share = |(count, faults): &(usize, Vec<String>)| 1.0 - faults.len() as f64 / *count as f64;
    for (check, result @ (count, faults)) in &results {
        println!(
            "{check}: {} of {count} ({:.1}%)\n    {}",
            count - faults.len(),
            100.0 * share(result),
            faults.join(", ")
        );
    }
    assert!(share(&results["PROJ's place, code"]) >= 0.95);
    assert_eq!(share(&results["not moved, Esri WKT"]), 1.0);
}
