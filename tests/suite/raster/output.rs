//! Files that appear only when complete.

use std::fs;

use texseg::Output;

use super::files::{names_in, refusal};

#[test]
fn an_output_appears_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.json");
    let output = Output::claim(&path, false, &[]).unwrap();
    fs::write(output.temporary(), "half").unwrap();
    assert!(!path.exists());
    drop(output);
    assert!(names_in(folder.path()).is_empty());
    Output::claim(&path, false, &[]).unwrap().write("old").unwrap();
    assert!(refusal(Output::claim(&path, false, &[])).contains("`overwrite: true`"));
    let output = Output::claim(&path, true, &[]).unwrap();
    assert!(refusal(Output::claim(&path, true, &[])).contains("already being written"));
    output.write("new").unwrap();
    assert_eq!((names_in(folder.path()), fs::read_to_string(&path).unwrap()), (vec!["a.json".into()], "new".into()));
    fs::write(folder.path().join("plain"), "").unwrap();
    assert_eq!(path.metadata().unwrap().permissions(), folder.path().join("plain").metadata().unwrap().permissions());
}

#[test]
fn a_file_that_appears_meanwhile_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.json");
    let output = Output::claim(&path, false, &[]).unwrap();
    fs::write(&path, "theirs").unwrap();
    let (ours, message) = (output.temporary(), refusal(output.write("ours")));
    assert!(message.contains("appeared during the run") && message.contains(ours.to_str().unwrap()), "{message}");
    assert_eq!([&path, &ours].map(|file| fs::read_to_string(file).unwrap()), ["theirs", "ours"]);
    assert!(matches!(Output::claim(&path, false, &[]), Err(texseg::Error::OutputExists { .. })));
}

#[test]
fn inputs_and_folders_are_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("input"), "data").unwrap();
    fs::hard_link(at("input"), at("hard")).unwrap();
    let mut cases = vec![
        ("./input", "is the input"),
        ("hard", "is the input"),
        (".", "a folder"),
        ("new/", "a folder"),
        ("no/a", "does not exist"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(at("input"), at("soft")).unwrap();
        cases.push(("soft", "is the input"));
    }
    for (name, cause) in cases {
        let message = refusal(Output::claim(at(name), true, &[at("input")]));
        assert!(message.contains(cause), "{message}");
    }
}
