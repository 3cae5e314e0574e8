//! What the output of each input is called.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::picture::{Format, converted_format, has_unsupported_extension, has_video_extension};
use crate::video::Container;

/// `input` is the file, and `name` what it is called in the output folder. A file that will be refused
/// keeps its name, so that it does not clash with another.
pub fn output_name(input: &Path, name: &Path, format: Option<Format>) -> PathBuf {
    // Matroska holds whatever the kinds that are only read do.
    if has_video_extension(input) {
        return if Container::of_path(name).is_some() { name.into() } else { name.with_extension("mkv") };
    }
    match (format.or_else(|| converted_format(input)), Format::of_path(name)) {
        (Some(format), Some(named)) if format == named => name.into(),
        (Some(format), named) if named.is_some() || Format::is_only_read(name) => {
            name.with_extension(format.extension())
        }
        (Some(format), _) if !has_unsupported_extension(name) => appended(name, format.extension().as_ref()),
        _ => name.into(),
    }
}

/// For inputs that share a folder. Where a file of a kind that d4r does not write would take another's
/// name, as a RAW file would that of its JPEG, it keeps its own extension too.
pub fn output_names(inputs: &[(PathBuf, &Path)], format: Option<Format>) -> Vec<PathBuf> {
    let names: Vec<_> = inputs.par_iter().map(|(input, name)| output_name(input, name, format)).collect();
    // Memory cards ignore case on every system.
    let key = |name: &Path| name.to_string_lossy().to_lowercase();
    let mut claims = HashMap::<_, usize>::new();
    names.iter().for_each(|name| *claims.entry(key(name)).or_default() += 1);
    let settle = |(output, (_, name)): (PathBuf, &(_, &Path))| match output.extension() {
        Some(extension) if claims[&key(&output)] > 1 && output != *name && Format::is_only_read(name) => {
            appended(name, extension)
        }
        _ => output,
    };
    names.into_iter().zip(inputs).map(settle).collect()
}

fn appended(name: &Path, extension: &std::ffi::OsStr) -> PathBuf {
    [name.as_os_str(), extension].join(".".as_ref()).into()
}
