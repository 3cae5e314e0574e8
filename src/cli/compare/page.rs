//! The page: packed pictures, the facts that its scripts need, and the scripts.
//!
//! It may be shared, so it names nothing in the metadata, and no folder but those on the way to a model file.

use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::ends::Ends;
use super::layer;
use crate::job::{Blend, Request};
use crate::measure::{Curve, Tone};
use crate::model::Task;
use crate::picture::PictureError;
use crate::{Look, Model};

const PAGE: &str = include_str!("page.html");
const SCRIPTS: &str = concat!(include_str!("pixels.js"), "\n", include_str!("controls.js"));

pub struct Page {
    facts: Value,
    /// The picture's, in which the page's command is to be run.
    folder: PathBuf,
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
            "before": if request.job.task() == Task::Upscale { "Plain enlargement" } else { "Before" },
            "start": {
                "strength": decimal(request.blend.strength),
                "luma": decimal(request.blend.luma),
                "chroma": decimal(request.blend.chroma),
                "stops": decimal(if ends.development.is_some() { request.development.stops } else { 0.0 }),
                "stretched": is_fitted && !is_exposed_for_display,
            },
            "command": command(input, is_raw, request),
            "crop": request.crop.map(|crop| crop.to_string()),
        });
        let folder = Path::new(".").join(input).parent().unwrap_or(input).into();
        Self { facts, folder, models: Vec::new(), layers: Vec::new() }
    }

    pub fn add(&mut self, model: &Model, ends: &Ends) -> Result<(), PictureError> {
        let is_file = Model::built_in(model.name()).is_err();
        let argument =
            if is_file { way_to(model.name().as_ref(), &self.folder) } else { model.name().into() };
        let look = ends.summary.look.map(Look::name);
        let name = Vec::from_iter([base_name(model.name().as_ref())].into_iter().chain(look.map(Into::into)))
            .join(", ");
        let options =
            [(argument != "photo").then_some(("--model", &*argument)), look.map(|look| ("--look", look))];
        let words = Vec::from_iter(options.into_iter().flatten().flat_map(<[&str; 2]>::from));
        let mut places = Vec::new();
        // Models mostly have the same picture before.
        for picture in &ends.pictures {
            let layer = layer::pack(picture.view(), &ends.curve, steps(ends))?;
            places.push(self.layers.iter().position(|known| *known == layer).unwrap_or(self.layers.len()));
            if places.last() == Some(&self.layers.len()) {
                self.layers.push(layer);
            }
        }
        self.models.push(json!({ "name": name, "words": words, "layers": places }));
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

/// A file's path from `folder`, which no built-in model's name can be taken for.
fn way_to(file: &Path, folder: &Path) -> String {
    let own_folder = Path::new(".").join(file).with_file_name(".");
    let [to, from] = [&own_folder, folder].map(|path| path.canonicalize().unwrap_or(path.into()));
    let shared = to.components().zip(from.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way = PathBuf::from_iter(up.chain(to.components().skip(shared)))
        .join(base_name(file))
        .display()
        .to_string();
    if Model::built_in(&way).is_ok() { format!("./{way}") } else { as_argument(way) }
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
        true => words.extend([
            "-".into(),
            (if is_raw && request.on_raw_file().1.is_none() { "result.dng" } else { "result.png" }).into(),
        ]),
        false => words.push(as_argument(base_name(input))),
    }
    // A DNG holds only what a RAW file's own network gives.
    let is_developed = is_raw && request.on_raw_file().1.is_some();
    let development = if is_developed { request.development } else { Default::default() };
    let fixed = Request { blend: Blend::FULL, crop: None, development, ..*request }.options();
    let options = fixed
        .into_iter()
        .filter(|(name, _)| *name != "look")
        .chain(is_developed.then(|| ("format", "png".into())));
    words.extend(options.flat_map(|(name, value)| [format!("--{name}"), value]));
    words
}
