//! `texseg bench`.

use serde_json::Value;

use crate::support::{needs, texseg};

#[test]
fn a_quick_bench_checks_and_times_the_main_jobs_and_writes_a_page() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("speed.html");
    let run = texseg().args(["bench", "--quick", "--json", "--report"]).arg(&page).assert().success();
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    let list = |name: &str| report[name].as_array().unwrap();
    let jobs: Vec<_> = list("results").iter().map(|rates| rates["job"].as_str().unwrap()).collect();
    assert_eq!(jobs, ["default", "folded", "equalized", "train-80-small"]);
    assert!(list("results").iter().all(|rates| rates["cpu"].as_f64().unwrap() > 0.0));
    assert!(list("files").len() == 3 && list("files").iter().all(|job| job["cpu_seconds"].as_f64().unwrap() > 0.0));
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("File to file") && page.contains("equalized"));

    let Some(_) = needs("a GPU adapter", report["adapter"]["name"].as_str()) else { return };
    assert_eq!(list("agreement").len(), jobs.len());
    for rates in list("results") {
        assert!(rates["gpu_resident"].as_f64().unwrap() > 0.0 && rates["gpu_with_transfers"].as_f64().unwrap() > 0.0);
    }
    assert!(list("files").iter().all(|job| job["gpu_seconds"].as_f64().unwrap() > 0.0));
    assert!(page.contains("equalized: count_equalized"), "each shader is timed");
}

#[test]
fn a_bench_held_to_the_cpu_prints_a_table_without_a_gpu() {
    let run = texseg().args(["bench", "--quick", "--device", "cpu", "--jobs", "folded"]).assert().success();
    let text = String::from_utf8_lossy(&run.get_output().stdout);
    assert!(text.contains("GPU: none in use"), "{text}");
    assert!(
        text.lines().any(|line| line.starts_with("folded") && line.contains("Mpx/s") && line.ends_with('–')),
        "{text}"
    );
}

#[test]
fn an_unknown_job_is_refused_with_the_names_of_the_others() {
    let run = texseg().args(["bench", "--jobs", "fast"]).assert().code(2);
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("default-grey"));
}
