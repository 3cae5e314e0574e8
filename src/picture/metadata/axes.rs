//! The axes that a stack's first page gives its frames: tifffile's letters with their lengths, slowest first.

use super::directory::Directory;
use super::xml::{self, Item, local};

type Axes = Vec<(char, usize)>;

impl Directory {
    /// None if it does not say how its `frames` are ordered, and says that they are more than a series.
    pub fn axes(&self, frames: usize) -> Axes {
        let description = self.description();
        let ome =
            [description.clone(), self.second_description.as_ref().map(|it| it.text()).unwrap_or_default()];
        let stated =
            match (ome.iter().find(|text| text.trim_end().ends_with("OME>")), self.imagej_description()) {
                (Some(ome), _) => of_ome(&xml::text(ome.as_bytes())),
                (_, Some(imagej)) => Some(of_imagej(&imagej, frames)),
                _ if description.starts_with("{\"shape\"") => of_shape(&description, frames),
                _ => Some(vec![('I', frames)]),
            };
        // Several images of one shape may follow each other.
        let fits = |axes: &Axes| product(axes).is_some_and(|each| frames.is_multiple_of(each));
        stated.filter(fits).unwrap_or_default()
    }
}

fn product(axes: &[(char, usize)]) -> Option<usize> {
    axes.iter().try_fold(1, |product: usize, (_, length)| product.checked_mul(*length))
}

fn of_imagej(text: &str, frames: usize) -> Axes {
    let length =
        |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(1);
    let axes = vec![('T', length("frames=")), ('Z', length("slices=")), ('C', length("channels="))];
    if product(&axes) == Some(1) { vec![('I', frames)] } else { axes }
}

/// The axes that count frames come first.
fn of_shape(text: &str, frames: usize) -> Option<Axes> {
    let json: serde_json::Value = serde_json::from_str(text).ok()?;
    let letters = json["axes"].as_str().unwrap_or_default().chars().chain(std::iter::repeat('Q'));
    let lengths: Vec<usize> = serde_json::from_value(json["shape"].clone()).ok()?;
    let axes = Vec::from_iter(letters.zip(lengths));
    (1..=axes.len()).map(|count| &axes[..count]).find(|axes| product(axes) == Some(frames)).map(Vec::from)
}

fn of_ome(text: &str) -> Option<Axes> {
    let items = xml::items(text)?;
    let all = |parent: &str, name: &str| {
        let is_named = |item: &&Item| (local(item.parent), local(item.name)) == (parent, name);
        Vec::from_iter(items.iter().filter(is_named).map(|item| item.value))
    };
    let of_every_image = |name: &str| {
        let values = all("Pixels", name);
        values.first().copied().filter(|first| values.iter().all(|value| value == first))
    };
    let samples = all("Channel", "SamplesPerPixel").first().and_then(|it| it.parse().ok()).unwrap_or(1);
    let axis = |letter: char| {
        let size: usize = of_every_image(&format!("Size{letter}"))?.parse().ok()?;
        Some((letter, if letter == 'C' { size.checked_div(samples)? } else { size }))
    };
    let axes: Axes = of_every_image("DimensionOrder")?
        .strip_prefix("XY")?
        .chars()
        .rev()
        .map(axis)
        .collect::<Option<_>>()?;

    // Pages may be listed in the order in which they were shot, and not in the one that is named.
    let (pages, each) = (all("TiffData", "IFD"), product(&axes).filter(|each| *each > 0)?);
    let mut places = vec![0usize; pages.len()];
    for (letter, length) in &axes {
        let steps = all("TiffData", &format!("First{letter}"));
        for (at, place) in places.iter_mut().enumerate() {
            let step = if steps.len() == pages.len() { steps[at].parse().ok()? } else { 0 };
            *place = place.checked_mul(*length)?.checked_add(step)?;
        }
    }
    let is_in_order =
        |(page, place): (&&str, &usize)| page.parse().is_ok_and(|page: usize| page % each == *place);
    pages.iter().zip(&places).all(is_in_order).then_some(axes)
}
