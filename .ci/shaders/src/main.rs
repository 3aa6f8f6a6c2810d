//! Translates WGSL files named `NAME.ENTRY.wgsl` to SPIR-V, HLSL and MSL beside them, with the options that texseg
//! gives wgpu.

use std::error::Error;
use std::fs;
use std::path::Path;

use naga::back::{hlsl, msl, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};

const STAGE: naga::ShaderStage = naga::ShaderStage::Compute;

fn main() -> Result<(), String> {
    std::env::args().skip(1).try_for_each(|path| translate(path.as_ref()).map_err(|error| format!("{path}: {error}")))
}

fn translate(path: &Path) -> Result<(), Box<dyn Error>> {
    let entry =
        Path::new(path.file_stem().ok_or("it has no name")?).extension().ok_or("its name has no entry point")?;
    let entry = entry.to_string_lossy().into_owned();
    let source = fs::read_to_string(path)?;
    let force_loop_bounding = source.contains("// Compile with a guard on each loop.");
    let module = naga::front::wgsl::parse_str(&source)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module)?;
    // This also drops the other entry points and the buffers that only they use.
    let (module, info) =
        pipeline_constants::process_overrides(&module, &info, Some((STAGE, &entry)), &Default::default())?;
    let checks = BoundsCheckPolicies { index: BoundsCheckPolicy::Restrict, ..Default::default() };

    // wgpu numbers the bindings that are in use from 0.
    let used = module.global_variables.iter().filter(|&(handle, _)| !info.get_entry_point(0)[handle].is_empty());
    let renumbered = |(bound, binding)| {
        (bound, spv::BindingInfo { descriptor_set: 0, binding, binding_array_size: None, external_texture: false })
    };
    let options = spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::empty(),
        binding_map: used.filter_map(|(_, variable)| variable.binding).zip(0..).map(renumbered).collect(),
        force_loop_bounding,
        bounds_check_policies: checks,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    let pipeline = spv::PipelineOptions { shader_stage: STAGE, entry_point: entry.clone() };
    let words = spv::write_vec(&module, &info, &options, Some(&pipeline))?;
    fs::write(path.with_extension("spv"), Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))?;

    let options =
        hlsl::Options { zero_initialize_workgroup_memory: false, force_loop_bounding: true, ..Default::default() };
    let pipeline = hlsl::PipelineOptions { entry_point: Some((STAGE, entry.clone())), ..Default::default() };
    let mut text = String::new();
    hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None)?;
    fs::write(path.with_extension("hlsl"), text)?;

    let options = msl::Options {
        lang_version: (2, 4),
        zero_initialize_workgroup_memory: false,
        force_loop_bounding,
        bounds_check_policies: BoundsCheckPolicies { buffer: BoundsCheckPolicy::Restrict, ..checks },
        ..Default::default()
    };
    let pipeline = msl::PipelineOptions { entry_point: Some((STAGE, entry)), ..Default::default() };
    let (text, translation) = msl::write_string(&module, &info, &options, &pipeline)?;
    for name in translation.entry_point_names {
        name?;
    }
    Ok(fs::write(path.with_extension("metal"), text)?)
}
