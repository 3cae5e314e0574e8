//! What OME, ImageJ and tifffile say of a stack in its first page. Readers believe that before the TIFF's own tags.

use super::directory::{ASCII, BYTE, Directory, LONG, tag};
use super::xml::{self, Change, Item, local};
use super::{Geometry, Lost, Metadata};
use crate::picture::Depth;

/// Zeiss's, FEI's and Micro-Manager's settings, which give a pixel's size or the frame's.
const SETTINGS_TAGS: [u16; 4] = [34118, 34119, 34682, 51123];

impl Metadata {
    pub(super) fn follow_in_descriptions(&mut self, main: &mut Directory, geometry: &Geometry) {
        self.edit_ome(main, |metadata, item, _| metadata.follow_in_ome(item, geometry));
        main.edit_descriptions(|text| match text {
            _ if text.starts_with("ImageJ=") => Some(follow_in_imagej(text, geometry)),
            _ if text.starts_with("{\"shape\"") => follow_in_shape(text, geometry),
            _ => None,
        });
        if drop_imagej_regions(main) {
            self.lose(Lost::Regions);
        }
        if geometry.enlarges() && SETTINGS_TAGS.iter().filter_map(|tag| main.fields.remove(tag)).count() > 0 {
            self.lose(Lost::MicroscopeTags);
        }
    }

    fn follow_in_ome(&mut self, item: &Item, geometry: &Geometry) -> Change {
        let axis = usize::from(item.name.ends_with('Y'));
        let lost = match (local(item.parent), local(item.name), item.value.parse::<f64>()) {
            ("Pixels", "SizeX" | "SizeY", _) if geometry.cuts() => {
                return Change::Set(geometry.area.size[axis].to_string());
            }
            ("Pixels", "SizeX" | "SizeY", Ok(side)) => {
                return Change::Set((side * geometry.ratio(axis)).round().to_string());
            }
            ("Pixels", "PhysicalSizeX" | "PhysicalSizeY", Ok(length)) if geometry.enlarges() => {
                return Change::Set((length / geometry.ratio(axis)).to_string());
            }
            // Programs differ on which point of the frame this is, and on which way the stage counts.
            ("Plane", "PositionX" | "PositionY", _) if geometry.cuts() => Lost::StagePositions,
            (_, "ROI" | "ROIRef", _) => Lost::Regions,
            (_, "Thumbnail", _) => Lost::Previews,
            _ => return Change::Keep,
        };
        self.lose(lost);
        Change::Remove
    }

    /// Makes OME-XML hold for a new file of this depth, whatever its name.
    pub fn fit_ome(&mut self, main: &mut Directory, depth: Option<Depth>) {
        let mut own = None;
        self.edit_ome(main, |metadata, item, all| match (local(item.parent), local(item.name), depth) {
            ("Pixels", "Type" | "PixelType", Some(depth)) => Change::Set(ome_type(depth).into()),
            ("Pixels", "SignificantBits", Some(_)) => Change::Remove,
            // Planes that name no file are in this one.
            ("TiffData", "UUID", _)
                if own.get_or_insert_with(|| own_id(all)).as_deref() == Some(item.value) =>
            {
                Change::Remove
            }
            ("TiffData", "UUID", _) => {
                metadata.has_planes_elsewhere = true;
                Change::Keep
            }
            _ => Change::Keep,
        });
    }

    fn edit_ome(
        &mut self,
        main: &mut Directory,
        mut decide: impl FnMut(&mut Self, &Item, &[Item]) -> Change,
    ) {
        main.edit_descriptions(|text| {
            let text = Some(xml::text(text.as_bytes())).filter(|text| text.trim_end().ends_with("OME>"))?;
            let Some(items) = xml::items(&text) else {
                self.lose(Lost::DamagedOme);
                return Some(String::new());
            };
            Some(xml::edit(&text, &items, |item| decide(self, item, &items))).filter(|edited| *edited != text)
        });
    }
}

/// The one that the root states, unless all planes are in one file.
fn own_id(ome: &[Item]) -> Option<String> {
    let ids = |parent: &'static str| {
        ome.iter().filter(move |item| (local(item.parent), local(item.name)) == (parent, "UUID"))
    };
    let only = ids("TiffData").next().filter(|first| ids("TiffData").all(|other| other.value == first.value));
    only.or(ids("OME").next()).map(|item| item.value.into())
}

fn ome_type(depth: Depth) -> &'static str {
    match depth {
        Depth::U8 => "uint8",
        Depth::U16 => "uint16",
        Depth::U32 => "uint32",
        Depth::I8 => "int8",
        Depth::I16 => "int16",
        Depth::I32 => "int32",
        Depth::F16 | Depth::F32 => "float",
        Depth::I64 | Depth::F64 => "double",
    }
}

/// Its lines are `name=value`, and its origin is in pixels.
fn follow_in_imagej(text: &str, geometry: &Geometry) -> String {
    let is_calibrated = text.contains("\nunit=") && geometry.cuts();
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    for (axis, name) in ["xorigin=", "yorigin="].into_iter().enumerate() {
        let stated = lines.extract_if(.., |line| line.starts_with(name)).next();
        let old = stated.and_then(|line| line[name.len()..].parse().ok()).or(is_calibrated.then_some(0.0));
        lines.extend(old.map(|old| format!("{name}{}", geometry.forward(axis, 0.0, old))));
    }
    lines.join("\n") + "\n"
}

/// Rows and columns are the last pair of their lengths; samples or axes of length 1 may follow.
fn follow_in_shape(text: &str, geometry: &Geometry) -> Option<String> {
    let (start, end) = (text.find('[')?, text.find(']')? + 1);
    let mut shape: Vec<usize> = serde_json::from_str(text.get(start..end)?).ok()?;
    let at = shape.windows(2).rposition(|pair| pair == [geometry.from[1], geometry.from[0]])?;
    [shape[at + 1], shape[at]] = geometry.area.size;
    Some(format!("{}{shape:?}{}", &text[..start], &text[end..]))
}

/// ImageJ's tag begins with a table of kinds and counts. Another tag has the length of that and of each value.
fn drop_imagej_regions(main: &mut Directory) -> bool {
    let (lengths, mut bytes) =
        (main.numbers(tag::IMAGEJ_COUNTS), main.bytes(tag::IMAGEJ).unwrap_or_default());
    let mut values = lengths.iter().map_while(|length| bytes.split_off(..*length as usize));
    let Some((magic, table)) = values.next().and_then(|header| header.split_at_checked(4)) else {
        return false;
    };
    let mut kept = vec![magic.to_vec()];
    for entry in table.chunks_exact(8) {
        let [kind, count] =
            [&entry[..4], &entry[4..]].map(|word| super::directory::number(word, main.big_endian));
        let own = Vec::from_iter(values.by_ref().take(count as usize).map(Vec::from));
        if !matches!(&(kind as u32).to_be_bytes(), b"roi " | b"over") {
            kept[0].extend(entry);
            kept.extend(own);
        }
    }
    let has_changed = kept[0].len() < magic.len() + table.len() / 8 * 8;
    if has_changed {
        main.set_numbers(
            tag::IMAGEJ_COUNTS,
            LONG,
            &Vec::from_iter(kept.iter().map(|value| value.len() as u64)),
        );
        main.set_bytes(tag::IMAGEJ, BYTE, kept.concat());
    }
    has_changed
}

impl Directory {
    /// `edit` gives `None` to leave one as it is, and no text to remove it.
    fn edit_descriptions(&mut self, mut edit: impl FnMut(&str) -> Option<String>) {
        let mut both = [self.fields.remove(&tag::DESCRIPTION), self.second_description.take()]
            .map(|field| {
                let mut field = field?;
                if let Some(new) = edit(&field.text()) {
                    (field.kind, field.bytes) = (ASCII, (!new.is_empty()).then(|| new + "\0")?.into());
                }
                Some(field)
            })
            .into_iter()
            .flatten();
        self.fields.extend(both.next().map(|first| (tag::DESCRIPTION, first)));
        self.second_description = both.next();
    }
}
