//! `texseg bench`.

use serde_json::Value;

use crate::support::{needs, texseg};

#[test]
fn a_quick_bench_checks_and_times_every_family() {
    let run = texseg().args(["bench", "--quick", "--json"]).assert().success();
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    let results = report["results"].as_array().unwrap();
    let jobs: Vec<_> = results.iter().map(|rates| rates["job"].as_str().unwrap()).collect();
    assert_eq!(jobs, ["folded", "counts", "equalized", "default", "train-80-small"]);
    assert!(results.iter().all(|rates| rates["cpu"].as_f64().unwrap() > 0.0));

    let Some(_) = needs("a GPU adapter", report["adapter"]["name"].as_str()) else { return };
    assert_eq!(report["agreement"].as_array().unwrap().len(), jobs.len());
    for rates in results {
        assert!(rates["gpu_resident"].as_f64().unwrap() > 0.0 && rates["gpu_with_transfers"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn a_bench_held_to_the_cpu_prints_a_table_without_a_gpu() {
    let run = texseg().args(["bench", "--quick", "--device", "cpu"]).assert().success();
    let text = String::from_utf8_lossy(&run.get_output().stdout);
    assert!(text.contains("GPU: none in use"), "{text}");
    assert!(text.lines().any(|line| line.starts_with("folded") && line.ends_with('-')), "{text}");
}
