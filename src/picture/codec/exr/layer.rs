//! Finds the finished picture among a render's layers.

use exr::meta::attribute::SampleType;
use exr::meta::header::Header;

/// What renderers call it, in lower case and by preference. Blender's compositor comes after its renderer.
const MAIN_NAMES: [&str; 7] = ["", "composite.combined", "combined", "rgba", "rgb", "beauty", "finalimage"];

pub struct Layer {
    pub part: usize,
    /// What its channels' names begin with.
    pub prefix: String,
    /// The indices of its colour channels and of alpha.
    pub channels: Vec<usize>,
    /// Whether its name says that it is the picture, or there is no other.
    pub is_certain: bool,
}

pub fn find_main(headers: &[Header]) -> Option<Layer> {
    let layers: Vec<_> =
        headers.iter().enumerate().flat_map(|(part, header)| colour_layers(part, header)).collect();
    let rank = |layer: &Layer| {
        // In a file of several parts, the part's name may stand in for the layer's.
        let part_name = headers[layer.part].own_attributes.layer_name.as_ref().filter(|_| headers.len() > 1);
        let name = match layer.prefix.strip_suffix('.') {
            Some(name) => name.to_lowercase(),
            None => part_name.map(ToString::to_string).unwrap_or_default().to_lowercase(),
        };
        MAIN_NAMES.iter().position(|main| name == *main || name.ends_with(&format!(".{main}")))
    };
    let is_only = layers.len() == 1;
    let main = layers.into_iter().min_by_key(|layer| rank(layer).unwrap_or(usize::MAX))?;
    Some(Layer { is_certain: is_only || rank(&main).is_some(), ..main })
}

fn colour_layers(part: usize, header: &Header) -> Vec<Layer> {
    let list = &header.channels.list;
    let names: Vec<String> = list.iter().map(|channel| channel.name.to_string()).collect();
    let layer = |prefix: &str| {
        let find = |name: &str| {
            let index = names.iter().position(|each| each.strip_prefix(prefix) == Some(name))?;
            (list[index].sample_type != SampleType::U32).then_some(index)
        };
        let rgb: Option<Vec<_>> = ["R", "G", "B"].into_iter().map(find).collect();
        let colours = rgb.or_else(|| Some(vec![find("Y").filter(|_| prefix.is_empty())?]))?;
        let channels = colours.into_iter().chain(find("A")).collect();
        Some(Layer { part, prefix: prefix.into(), channels, is_certain: false })
    };
    let prefixes = names.iter().filter_map(|name| name.strip_suffix('R')).filter(|prefix| !prefix.is_empty());
    [""].into_iter().chain(prefixes).filter_map(layer).collect()
}
