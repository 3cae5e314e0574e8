//! Compiles `shaders/vulkan` to its committed SPIR-V, or with `--check` fails if that is stale.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use shaderc::{
    CompileOptions, Compiler, EnvVersion, OptimizationLevel, ResolvedInclude, ShaderKind, TargetEnv,
};

/// The module's name, its source, its macros and the Vulkan version that it may use.
const BUILDS: [(&str, &str, &[&str], EnvVersion); 14] = [
    ("block_matrix", "block.comp", &[], EnvVersion::Vulkan1_3),
    ("block_matrix_rolled", "block.comp", &["ROLLED"], EnvVersion::Vulkan1_3),
    ("block_half_stream", "block.comp", &["HALF_STREAM"], EnvVersion::Vulkan1_3),
    ("block_half_stream_rolled", "block.comp", &["HALF_STREAM", "ROLLED"], EnvVersion::Vulkan1_3),
    ("block_plain", "block.comp", &["PLAIN"], EnvVersion::Vulkan1_1),
    ("block_plain_rolled", "block.comp", &["PLAIN", "ROLLED"], EnvVersion::Vulkan1_1),
    ("block_halves", "block.comp", &["PLAIN", "HALVES"], EnvVersion::Vulkan1_1),
    ("block_halves_rolled", "block.comp", &["PLAIN", "HALVES", "ROLLED"], EnvVersion::Vulkan1_1),
    ("repack", "repack.comp", &[], EnvVersion::Vulkan1_3),
    ("finish", "finish.comp", &[], EnvVersion::Vulkan1_1),
    ("stages", "stages.comp", &[], EnvVersion::Vulkan1_1),
    ("ceiling_matrix", "ceiling.comp", &[], EnvVersion::Vulkan1_3),
    ("ceiling_plain", "ceiling.comp", &["PLAIN"], EnvVersion::Vulkan1_1),
    ("ceiling_halves", "ceiling.comp", &["PLAIN", "HALVES"], EnvVersion::Vulkan1_1),
];

fn compile(
    folder: &Path,
    source: &str,
    macros: &[&str],
    version: EnvVersion,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut options = CompileOptions::new()?;
    options.set_target_env(TargetEnv::Vulkan, version as u32);
    options.set_optimization_level(OptimizationLevel::Performance);
    options.set_warnings_as_errors();
    macros.iter().for_each(|name| options.add_macro_definition(name, None));
    options.set_include_callback(|name, _, _, _| {
        let content = fs::read_to_string(folder.join(name)).map_err(|error| format!("{name}: {error}"))?;
        Ok(ResolvedInclude { resolved_name: name.to_owned(), content })
    });
    let text = fs::read_to_string(folder.join(source))?;
    let module =
        Compiler::new()?.compile_into_spirv(&text, ShaderKind::Compute, source, "main", Some(&options))?;
    Ok(module.as_binary_u8().to_vec())
}

fn build(check: bool) -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shaders/vulkan");
    for (name, source, macros, version) in BUILDS {
        let spirv = compile(&folder, source, macros, version)?;
        let target = folder.join(format!("spirv/{name}.spv"));
        if fs::read(&target).ok().as_ref() != Some(&spirv) {
            if check {
                return Err(format!("{name}.spv is stale: run this tool without --check").into());
            }
            fs::write(target, spirv)?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match &arguments[..] {
        [] => build(false),
        [flag] if flag == "--check" => build(true),
        _ => Err("the only option is --check".into()),
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
