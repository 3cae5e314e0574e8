//! `d4r model`: what a model file holds.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use serde::Serialize;

use super::failure::Outcome;
use super::report::{JsonArg, Printed};
use crate::engine::Tiler;
use crate::model::Shape;

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:\n  d4r model photo\n  d4r model mine.safetensors --json")]
pub struct Args {
    /// A built-in model (photo, fast, best, raw, upscale, deblur, video) or a model file
    #[arg(value_name = "NAME|FILE", default_value = "photo")]
    model: PathBuf,
    #[command(flatten)]
    json: JsonArg,
}

#[derive(Serialize)]
struct Description<'a> {
    name: &'a str,
    format_version: &'a str,
    task: &'a str,
    shape: &'a Shape,
    parameters: usize,
    file_bytes: usize,
    macs_per_pixel: f64,
    halo_pixels: usize,
    metadata: &'a BTreeMap<String, String>,
}

pub fn run(args: &Args) -> Outcome {
    let model = crate::Model::by_name(&args.model)?;
    let shape = model.shape();
    args.json.print(&Description {
        name: model.name(),
        format_version: model.task().format_version(shape.is_guided),
        task: model.task().name(),
        shape,
        parameters: shape.tensors().iter().map(|(_, dimensions)| dimensions.iter().product::<usize>()).sum(),
        file_bytes: model.file_bytes().len(),
        macs_per_pixel: shape.macs_per_pixel(),
        halo_pixels: Tiler::new(shape).halo(),
        metadata: model.notes(),
    })
}

impl Printed for Description<'_> {
    fn text(&self, out: &mut String) -> std::fmt::Result {
        let Shape { widths, down, up, positional, mlp, qk_norm, .. } = self.shape;
        let norm = if *qk_norm { "with" } else { "without" };
        let facts = [
            ("model", format!("{} (format version {})", self.name, self.format_version)),
            ("task", self.task.to_owned()),
            ("widths", format!("{widths:?}")),
            ("blocks", format!("{down:?} down, {up:?} up, MLP of {mlp} times the width")),
            ("attention", format!("by content, {norm} QK norm; by position alone on {positional} level(s)")),
            ("size", format!("{} parameters, {:.1} MB", self.parameters, self.file_bytes as f64 / 1e6)),
            ("cost", format!("{:.0} kMAC a pixel", self.macs_per_pixel / 1e3)),
            ("halo", format!("{} pixels", self.halo_pixels)),
        ];
        // A file's own words must not steer the terminal.
        let printable = |text: &str| text.replace(char::is_control, " ");
        let notes = self.metadata.iter().map(|(key, value)| (key.as_str(), value.clone()));
        facts
            .into_iter()
            .chain(notes)
            .try_for_each(|(key, value)| writeln!(out, "{:<11} {}", printable(key), printable(&value)))
    }
}
