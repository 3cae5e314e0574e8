//! The page: packed pictures, the facts that its scripts need, and the scripts.
//!
//! It may be shared, so it names neither folders nor anything in the metadata.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::ends::Ends;
use super::layer;
use crate::Model;
use crate::job::{Blend, Request};
use crate::measure::{Curve, Tone};
use crate::model::Task;
use crate::picture::PictureError;

const PAGE: &str = include_str!("page.html");
const SCRIPTS: &str = concat!(include_str!("pixels.js"), "\n", include_str!("controls.js"));

pub struct Page {
    facts: Value,
    models: Vec<Value>,
    layers: Vec<String>,
}

impl Page {
    pub fn new(input: &Path, is_raw: bool, ends: &Ends, request: &Request) -> Self {
        let (Curve { tone, black, gain, .. }, before) = (&ends.curve, &ends.pictures[0]);
        let white = if let Tone::Light { white } = *tone { Some(white) } else { None };
        let is_fitted = *gain != 1.0;
        let is_exposed_for_display = *gain < 2.0 && white.is_some_and(|white| (0.1..10.0).contains(&white));
        // A RAW file is developed to sRGB, and a trip through a profile would only round it again.
        let profile = before.display_profile().filter(|_| !is_raw);
        let facts = json!({
            "name": if input == Path::new("-") { "standard input".into() } else { base_name(input) },
            "size": before.size(),
            "grey": before.is_grey(),
            "alpha": before.layout().has_alpha(),
            "profile": profile.map(|profile| STANDARD.encode(profile)),
            "curve": { "white": white, "black": black, "gain": gain, "fitted": is_fitted },
            "steps": steps(ends),
            "development": ends.development,
            "bandRows": layer::BAND_ROWS,
            "before": if request.job.task() == Task::Upscale { "Catmull-Rom" } else { "Before" },
            "start": {
                "strength": decimal(request.blend.strength),
                "luma": decimal(request.blend.luma),
                "chroma": decimal(request.blend.chroma),
                "stretched": is_fitted && !is_exposed_for_display,
            },
            "command": command(input, is_raw, request),
            "crop": request.crop.map(|crop| crop.to_string()),
        });
        Self { facts, models: Vec::new(), layers: Vec::new() }
    }

    pub fn add(&mut self, model: &Model, ends: &Ends) -> Result<(), PictureError> {
        let (whole, name) = (model.name(), base_name(model.name().as_ref()));
        let is_shadowed = name != whole && Model::built_in(&name).is_ok();
        let name = if is_shadowed { format!("./{name}") } else { as_argument(name) };
        let mut places = Vec::new();
        // Models mostly have the same picture before.
        for picture in &ends.pictures {
            let layer = layer::pack(picture.view(), &ends.curve, steps(ends))?;
            places.push(self.layers.iter().position(|known| *known == layer).unwrap_or(self.layers.len()));
            if places.last() == Some(&self.layers.len()) {
                self.layers.push(layer);
            }
        }
        self.models.push(json!({ "name": name, "layers": places }));
        Ok(())
    }

    pub fn into_pieces(mut self) -> Vec<String> {
        self.facts["models"] = self.models.into();
        let mut pieces = Vec::new();
        for part in PAGE.split("@@") {
            match part {
                // So that no name can end the script that it stands in.
                "facts" => pieces.push(self.facts.to_string().replace('<', "\\u003c")),
                "layers" => pieces.extend(self.layers.drain(..).flat_map(|layer| {
                    [r#"<script type="text/plain" class="layer">"#.into(), layer, "</script>\n".into()]
                })),
                "scripts" => pieces.push(SCRIPTS.into()),
                text => pieces.push(text.into()),
            }
        }
        pieces
    }
}

/// How many steps a layer has from 0 to 1: four for each level on the screen, and more where the way
/// there magnifies them.
fn steps(ends: &Ends) -> f32 {
    let magnification =
        if ends.development.is_some() { 4.0 } else { ends.curve.gain.recip().clamp(1.0, 8.0) };
    4.0 * 255.0 * magnification
}

fn base_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn as_argument(name: String) -> String {
    if name.starts_with('-') { format!("./{name}") } else { name }
}

/// As it was typed: 0.7 rather than 0.699999988.
fn decimal(value: f32) -> f64 {
    value.to_string().parse().unwrap_or_default()
}

/// The words of the command line that no control on the page changes.
fn command(input: &Path, is_raw: bool, request: &Request) -> Vec<String> {
    let mut words = vec!["d4r".into(), request.job.task().name().into()];
    match input == Path::new("-") {
        true => words.extend(["-".into(), "result.png".into()]),
        false => words.push(as_argument(base_name(input))),
    }
    let fixed = Request { blend: Blend::FULL, crop: None, ..*request }.options();
    let options = fixed.into_iter().chain(is_raw.then(|| ("format", "png".into())));
    words.extend(options.flat_map(|(name, value)| [format!("--{name}"), value]));
    words
}
