//! No modules import each other in a circle, in the crate or in the Python package.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Each module, with the modules that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.to_owned()] };
    entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().to_owned()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The first name of each path that follows `crate::` in some code, outside comments and unit tests.
fn names_from_root(code: &str) -> Vec<String> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().map(|line| line.split("//").next().unwrap()).collect();
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| words(path).next().map(String::from)).collect()
}

/// A circle of imports, if there is one.
fn circle(imports: &Imports) -> Option<Vec<&str>> {
    fn extend<'a>(
        imports: &'a Imports,
        path: &mut Vec<&'a str>,
        cleared: &mut BTreeSet<&'a str>,
        next: &'a str,
    ) -> bool {
        let closes = path.contains(&next);
        path.push(next);
        let mut others = imports.get(next).into_iter().flatten().filter(|other| *other != next);
        if closes || (cleared.insert(next) && others.any(|other| extend(imports, path, cleared, other))) {
            return true;
        }
        path.pop();
        false
    }
    let (mut path, mut cleared) = (Vec::new(), BTreeSet::new());
    imports.keys().any(|module| extend(imports, &mut path, &mut cleared, module)).then_some(path)
}

#[test]
fn a_circle_through_a_third_module_is_found() {
    let imports = [("a", "b"), ("b", "c"), ("c", "a")].map(|(from, to)| (from.into(), [to.into()].into()));
    assert_eq!(circle(&imports.into()), Some(vec!["a", "b", "c", "a"]));
}

#[test]
fn no_rust_modules_are_in_a_circle() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    // `lib.rs` exports some items at the root, such as `Engine` from `engine`.
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let exports =
        root.split("\npub use ").skip(1).map(|export| Vec::from_iter(words(export.split(';').next().unwrap())));
    let homes =
        BTreeMap::from_iter(exports.flat_map(|path| Vec::from_iter(path[1..].iter().map(|&name| (name, path[0])))));
    let mut imports = Imports::new();
    for module in source.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let is_test =
            |file: &PathBuf| file.strip_prefix(&source).unwrap().iter().any(|part| stem(part.as_ref()) == "tests");
        for file in files_under(&module)
            .into_iter()
            .filter(|file| !is_test(file) && file.extension().is_some_and(|end| end == "rs"))
        {
            let names = names_from_root(&fs::read_to_string(file).unwrap().replace('\r', ""));
            let modules = names.iter().map(|name| homes.get(&**name).map_or(name.clone(), |&home| home.into()));
            imports.entry(stem(&module)).or_default().extend(modules);
        }
    }
    assert!(imports["segment"].contains("engine") && imports["segment"].contains("raster"));
    assert_eq!(circle(&imports), None);
}

#[test]
fn no_python_modules_are_in_a_circle() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("python/texseg");
    let mut imports = Imports::new();
    for file in files_under(&package).into_iter().filter(|file| file.extension().is_some_and(|end| end == "py")) {
        // Imports inside functions count too.
        for line in fs::read_to_string(&file).unwrap().lines().filter_map(|line| line.trim().strip_prefix("from .")) {
            let modules = line.strip_prefix(" import ").unwrap_or_else(|| line.split(' ').next().unwrap());
            imports.entry(stem(&file)).or_default().extend(words(modules).map(String::from));
        }
    }
    assert!(imports["cluster"].contains("_model") && imports["cluster"].contains("_native"));
    assert_eq!(circle(&imports), None);
}
