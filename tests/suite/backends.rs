//! `texseg devices`, and which back end an engine picks.

use serde_json::Value;
use texseg::compute::gpu::Adapter;
use texseg::{Device, Engine, Resources};

use crate::support::{needs, texseg};

fn engine(device: Device) -> Engine {
    Engine::new(Resources { device, threads: Some(1), ..Resources::default() }).unwrap()
}

#[test]
fn the_device_rule_holds() {
    let on_cpu = |device, seconds| engine(device).backend(seconds).unwrap().name().starts_with("CPU");
    assert!(on_cpu(Device::Cpu, 1e6) && on_cpu(Device::Auto, 0.1));
    let Some(best) = needs("a GPU adapter", Adapter::all().into_iter().next()) else { return };
    assert_eq!(on_cpu(Device::Auto, 1e6), best.software);
    assert_eq!(engine(Device::Gpu).backend(0.0).unwrap().name(), best.name);
}

#[test]
fn devices_says_what_uses_each_adapter_and_drivers_stay_quiet() {
    let run = texseg().args(["devices", "--json"]).env_remove("XDG_RUNTIME_DIR").assert().success().stderr("");
    let listing: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert!(listing["cpu"]["instruction_set"].is_string());
    let Some(best) = needs("a GPU adapter", listing["adapters"].get(0)) else { return };
    let used_by = best["used_by"].as_array().unwrap();
    assert!(used_by.contains(&"gpu".into()), "{best}");
    assert_eq!(used_by.contains(&"auto".into()), best["software"] == false);
}

#[test]
fn without_an_adapter_devices_explains_and_asking_for_a_gpu_fails() {
    let run = |arguments: &[&str]| texseg().args(arguments).env("WGPU_ADAPTER_NAME", "no such card").output().unwrap();
    let devices = run(&["devices"]);
    assert!(devices.status.success() && String::from_utf8_lossy(&devices.stdout).contains("No graphics card"));
    let bench = run(&["bench", "--quick", "--device", "gpu"]);
    assert_eq!(bench.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&bench.stderr).contains("no GPU was found"));
}
