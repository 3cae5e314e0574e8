//! Finds a RAW file's tags, and gives those of every maker the form that a DNG has.

use std::io::Cursor;

use memchr::memmem::find;
use rawler::RawImage;
use rawler::decoders::RawMetadata;
use rawler::formats::tiff::{DirectoryWriter, TiffWriter};
use rawler::imgop::xyz::Illuminant;

use super::{damaged, tag};
use crate::picture::metadata::Metadata;
use crate::picture::metadata::directory::{
    self, ASCII, Directory, Field, RATIONAL, SHORT, SIGNED_RATIONAL, UNDEFINED,
};
use crate::picture::{Images, Orientation, PictureError, check_size};

/// A file that is no TIFF has its tags within this many bytes of its start.
const HEADER_BYTES: usize = 256 << 10;
/// Of the main directory of another format than DNG. The rest is the maker's own, and holds offsets.
const GENERAL_TAGS: [u16; 14] = [
    tag::DESCRIPTION,
    tag::MAKE,
    tag::MODEL,
    tag::ORIENTATION,
    tag::X_RESOLUTION,
    tag::Y_RESOLUTION,
    tag::RESOLUTION_UNIT,
    tag::SOFTWARE,
    tag::DATE,
    tag::ARTIST,
    tag::XMP,
    tag::RATING,
    tag::COPYRIGHT,
    tag::IPTC,
];

pub struct Tags {
    /// The camera, its colours, and the EXIF and GPS directories.
    pub main: Directory,
    /// Of a DNG, the directory of the sensor's data. Another format starts without.
    pub sensor: Directory,
    pub is_dng: bool,
}

impl Tags {
    /// Refuses the damage that would hang the decoder, exhaust its memory, or pass for a black picture.
    pub fn find(file: &[u8], max_pixels: u64, lost: &mut Vec<String>) -> Result<Self, PictureError> {
        let Images { directories: images, are_boundless } = Images::of(&file.into());
        if are_boundless {
            return Err(damaged("its directories loop, or claim gigabytes"));
        }
        // The decoder allocates whole tiles, which may be larger than a small picture.
        let limits = [
            ([tag::WIDTH, tag::HEIGHT], max_pixels),
            ([tag::TILE_WIDTH, tag::TILE_HEIGHT], max_pixels.max(1 << 20)),
        ];
        for (image, (sides, limit)) in images.iter().flat_map(|image| limits.map(|limit| (image, limit))) {
            check_size(sides.map(|side| image.number(side).unwrap_or(0).max(1) as usize), limit)?;
        }
        // Panasonic's own TIFF has made-up strips, and its full EXIF is in its preview.
        let is_tiff = !images.is_empty() && !file.starts_with(b"IIU");
        let end = if is_tiff { largest_image_end(&images) } else { fuji_image_end(file) };
        if end.is_some_and(|end| end > file.len() as u64) {
            return Err(damaged("it ends before its picture does"));
        }

        let embedded = if is_tiff { None } else { embedded_exif(&file[..file.len().min(HEADER_BYTES)]) };
        let mut main = embedded.or(images.first().cloned()).unwrap_or_default();
        lost.extend(main.damaged.then(|| "damaged EXIF entries".into()));
        if !main.has(tag::DNG_VERSION) {
            main.fields.retain(|tag, _| GENERAL_TAGS.contains(tag));
            return Ok(Self { sensor: main.empty_like(), main, is_dng: false });
        }
        let kind = |image: &Directory| image.number(tag::SUBFILE_TYPE).unwrap_or(0);
        // The decoder takes the first that is no preview.
        let mut pictures =
            images.into_iter().filter(|image| kind(image) & 1 == 0 && image.has(tag::COMPRESSION));
        let sensor = pictures
            .next()
            .filter(Directory::holds_sensor_data)
            .ok_or_else(|| damaged("it holds no sensor data"))?;
        lost.extend(pictures.next().map(|_| "further frames, masks or depth maps".into()));
        for (tag, name) in
            [(tag::EXTRA_PROFILES, "extra camera profiles"), (tag::ORIGINAL_FILE, "the embedded original")]
        {
            lost.extend(main.fields.remove(&tag).map(|_| name.into()));
        }
        main.fields.retain(|tag, _| !tag::is_about_samples(*tag));
        Ok(Self { main, sensor, is_dng: true })
    }

    pub fn orientation(&self) -> Orientation {
        Orientation::new(self.main.number(tag::ORIENTATION).filter(|tag| *tag <= 8).unwrap_or(1))
    }

    /// In stops.
    pub fn baseline_exposure(&self) -> f32 {
        reals(&self.main, tag::BASELINE_EXPOSURE).first().map_or(0.0, |stops| stops.clamp(-16.0, 16.0))
    }

    /// Older Canons name the lens only in their maker note.
    pub fn take_lens_from_note(&mut self) {
        const CANON_LENS: u16 = 0x95;
        let is_canon = self.main.bytes(tag::MAKE).is_some_and(|make| make.starts_with(b"Canon"));
        let is_wanted = is_canon && !self.names_lens();
        if let Some(exif) = self.main.children.get_mut(&tag::EXIF).filter(|_| is_wanted)
            && let Some(name) =
                exif.fields.get(&tag::MAKER_NOTE).and_then(|note| note.value_in_note(CANON_LENS))
        {
            let name = name.text().trim().to_owned();
            set_text(exif, tag::LENS_MODEL, &name);
        }
    }

    pub fn names_lens(&self) -> bool {
        let name = self.main.children.get(&tag::EXIF).and_then(|exif| exif.bytes(tag::LENS_MODEL));
        name.is_some_and(|name| name.iter().any(u8::is_ascii_alphanumeric))
    }

    /// Takes the lens that the decoder knows by its number, and EXIF where the file has none of its own.
    pub fn add_exif(&mut self, metadata: &RawMetadata) {
        if !self.main.children.contains_key(&tag::EXIF)
            && let Some(main) = as_directory(metadata)
        {
            (self.sensor, self.main) = (main.empty_like(), main);
        }
        let Some(exif) = self.main.children.get_mut(&tag::EXIF) else { return };
        for (tag, text) in
            [(tag::LENS_MAKE, &metadata.exif.lens_make), (tag::LENS_MODEL, &metadata.exif.lens_model)]
        {
            text.iter().for_each(|text| set_text(exif, tag, text));
        }
        if let Some(lens) = metadata.exif.lens_spec {
            let numbers = lens.map(|ratio| [ratio.n.into(), ratio.d.into()]);
            exif.set_numbers(tag::LENS_SPECIFICATION, RATIONAL, numbers.as_flattened());
        }
    }

    /// Adds what a DNG would say of the camera, from the decoder's catalogue and the maker's own tags.
    pub fn add_camera(&mut self, image: &RawImage) {
        let main = &mut self.main;
        for (tag, name) in [(tag::MAKE, &image.make), (tag::MODEL, &image.model)] {
            if !main.has(tag) {
                set_text(main, tag, name);
            }
        }
        set_text(main, tag::UNIQUE_MODEL, &format!("{} {}", image.clean_make, image.clean_model));
        let lens = main.children.get(&tag::EXIF).and_then(|exif| exif.fields.get(&tag::LENS_SPECIFICATION));
        main.fields.extend(lens.cloned().map(|lens| (tag::LENS_INFO, lens)));

        // Tungsten comes first, as in Adobe's files.
        let mut matrices: Vec<_> =
            image.color_matrix.iter().filter(|(_, matrix)| matrix.len() == 9).collect();
        matrices
            .sort_by_key(|(light, _)| (**light != Illuminant::A, **light != Illuminant::D65, **light as u16));
        for (slot, (light, matrix)) in matrices.into_iter().take(2).enumerate() {
            main.set_numbers(tag::ILLUMINANTS[slot], SHORT, &[*light as u64]);
            set_reals(main, tag::COLOUR_MATRICES[slot], SIGNED_RATIONAL, matrix);
        }
        let [red, green, blue, _] = image.wb_coeffs;
        // This one camera's stated gains are too large by these factors, as LibRaw has measured.
        let [red, blue] =
            if image.model == "NIKON D1" { [red * 256.0 / 527.0, blue * 256.0 / 317.0] } else { [red, blue] };
        let neutral = [green / red, 1.0, green / blue];
        if neutral.iter().all(|value| value.is_normal()) {
            set_reals(main, tag::AS_SHOT_NEUTRAL, RATIONAL, &neutral);
        }
        let scale = image.camera.default_scale.0.map(|ratio| ratio.map(u64::from));
        self.sensor.set_numbers(tag::DEFAULT_SCALE, RATIONAL, scale.as_flattened());
    }
}

/// Where the strips or tiles of the picture that has the most bytes end.
fn largest_image_end(images: &[Directory]) -> Option<u64> {
    let storage = [(tag::STRIP_OFFSETS, tag::STRIP_BYTE_COUNTS), (tag::TILE_OFFSETS, tag::TILE_BYTE_COUNTS)];
    let extents = images.iter().flat_map(|image| {
        storage.map(|(offsets, lengths)| {
            let pieces = image.numbers(offsets).into_iter().zip(image.numbers(lengths));
            pieces.fold((0u64, 0), |(bytes, end), (offset, length)| {
                (bytes.saturating_add(length), offset.saturating_add(length).max(end))
            })
        })
    });
    extents.max().map(|(_, end)| end)
}

fn fuji_image_end(file: &[u8]) -> Option<u64> {
    let offset_and_length = file.get(100..108).filter(|_| file.starts_with(b"FUJIFILM"))?.as_chunks().0;
    Some(offset_and_length.iter().map(|word| u64::from(u32::from_be_bytes(*word))).sum())
}

/// From Canon's boxes, Minolta's block, or else the JPEG preview.
fn embedded_exif(header: &[u8]) -> Option<Directory> {
    let after = |mark: &[u8]| Some(&header[find(header, mark)? + mark.len()..]);
    let first = |block: &[u8]| Some(directory::parse(block)?.0);
    if header.starts_with(b"\0MRM") {
        return first(after(b"\0TTW")?.get(4..)?);
    }
    if header.get(4..8)? != b"ftyp" {
        return first(after(Metadata::EXIF_PREFIX)?);
    }
    let mut main = first(after(b"CMT1")?)?;
    for (tag, name) in [(tag::EXIF, b"CMT2"), (tag::GPS, b"CMT4")] {
        let child = after(name).and_then(first).filter(|child| child.big_endian == main.big_endian);
        main.children.extend(child.map(|child| (tag, child)));
    }
    // This box is a TIFF of nothing but the maker note. A box's length stands before its name.
    let note = || {
        let start = find(header, b"CMT3")?.checked_sub(4)?;
        let length = u32::from_be_bytes(*header[start..].first_chunk()?) as usize;
        Some(Field { kind: UNDEFINED, bytes: header[start..].get(16..length)?.to_vec(), offset: Some(8) })
    };
    if let Some(exif) = main.children.get_mut(&tag::EXIF) {
        exif.fields.extend(note().map(|note| (tag::MAKER_NOTE, note)));
    }
    Some(main)
}

fn as_directory(metadata: &RawMetadata) -> Option<Directory> {
    let (mut block, mut main, mut exif) = (Vec::new(), DirectoryWriter::new(), DirectoryWriter::new());
    let mut writer = TiffWriter::new(Cursor::new(&mut block)).ok()?;
    metadata.write_exif_tags(&mut writer, &mut main, &mut exif).ok()?;
    main.add_untyped_tag(tag::EXIF, exif.build(&mut writer).ok()?);
    writer.build(main).ok()?;
    Some(directory::parse(&block)?.0)
}

pub fn set_text(directory: &mut Directory, tag: u16, text: &str) {
    directory.set_bytes(tag, ASCII, [text.as_bytes(), b"\0"].concat());
}

pub fn set_reals(directory: &mut Directory, tag: u16, kind: u16, values: &[f32]) {
    const BELOW: u64 = 1_000_000;
    let ratio = |value: &f32| [(f64::from(*value) * BELOW as f64).round() as i64 as u64, BELOW];
    directory.set_numbers(tag, kind, &values.iter().flat_map(ratio).collect::<Vec<_>>());
}

/// A tag's integers or ratios. A ratio over zero counts as zero.
pub fn reals(directory: &Directory, tag: u16) -> Vec<f32> {
    let (numbers, kind) = (directory.numbers(tag), directory.fields.get(&tag).map(|field| field.kind));
    let real = |number: u64| if kind == Some(SIGNED_RATIONAL) { number as i32 as f32 } else { number as f32 };
    if !matches!(kind, Some(RATIONAL | SIGNED_RATIONAL)) {
        return numbers.into_iter().map(real).collect();
    }
    let ratio = |&[above, below]: &[u64; 2]| if below == 0 { 0.0 } else { real(above) / real(below) };
    numbers.as_chunks().0.iter().map(ratio).collect()
}
