//! A simulated camera that writes RAW files, and a reader of the DNG files that d4r makes of them.

use std::collections::BTreeMap;
use std::io::Cursor;

use rawler::formats::tiff::{DirectoryWriter, IFD, Rational, SRational, TiffWriter, Value};
use rawler::imgop::xyz::XYZ_TO_SRGB_D65;
use rawler::rawsource::RawSource;

use crate::pixels::{Pixels, scene, to_display, to_linear};
use crate::sandbox::Sandbox;

pub const BAYER: &str = "RG GB";
pub const X_TRANS: &str = "GGRGGB GGBGGR BRGRBG GGBGGR GGRGGB RBGBRG";
/// What the sensor sees of white.
pub const NEUTRAL: [f32; 3] = [0.5, 1.0, 0.625];
pub const SIZE: [usize; 2] = [96, 66];

pub struct Camera {
    /// Rows of R, G and B. "RGB" alone is a linear file, and "W" a monochrome one.
    pub pattern: &'static str,
    /// Masked columns and rows before the active area.
    pub border: [usize; 2],
    /// For each of the 2x2 sites at the active area's start.
    pub blacks: [u16; 4],
    pub white: u16,
    /// The share of the sensor's range that the scene's white fills, at each pixel.
    pub exposure: fn(usize, usize) -> f32,
    /// The noise's deviation, as a share of the scene's white.
    pub noise: f32,
    /// Added to the usual ones, or replacing them. `None` takes one away.
    pub tags: Vec<(u16, Option<Value>)>,
}

impl Default for Camera {
    fn default() -> Self {
        let (blacks, white) = ([2000; 4], 60000);
        Self {
            pattern: BAYER,
            border: [0, 0],
            blacks,
            white,
            exposure: |_, _| 0.5,
            noise: 0.015,
            tags: Vec::new(),
        }
    }
}

pub fn signed(values: &[f32]) -> Value {
    Value::SRational(
        values.iter().map(|value| SRational::new((value * 1e4).round() as i32, 10_000)).collect(),
    )
}

impl Camera {
    pub fn with(mut self, tag: u16, value: impl Into<Value>) -> Self {
        self.tags.push((tag, Some(value.into())));
        self
    }

    pub fn without(mut self, tag: u16) -> Self {
        self.tags.push((tag, None));
        self
    }

    fn is_mosaic(&self) -> bool {
        self.pattern.contains(' ')
    }

    /// The colours that a pixel records.
    fn colours(&self, x: usize, y: usize) -> Vec<usize> {
        let rows: Vec<_> = self.pattern.split(' ').collect();
        let letters =
            if self.is_mosaic() { &rows[y % rows.len()][x % rows.len()..][..1] } else { self.pattern };
        letters.chars().map(|letter| "RGB".find(letter).unwrap_or(1)).collect()
    }

    pub fn samples(&self) -> Vec<u16> {
        let ([left, top], channels) = (self.border, self.colours(0, 0).len());
        let mut samples = vec![0; (left + SIZE[0]) * (top + SIZE[1]) * channels];
        let mut state = 1u32;
        let mut uniform = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) as f32 / (1 << 23) as f32 - 1.0
        };
        for (x, y) in (0..SIZE[1]).flat_map(|y| (0..SIZE[0]).map(move |x| (x, y))) {
            for (channel, colour) in self.colours(x, y).into_iter().enumerate() {
                let noise = self.noise * (uniform() + uniform() + uniform());
                let light =
                    (to_linear(scene(x, y, SIZE)[colour]) * NEUTRAL[colour] + noise) * (self.exposure)(x, y);
                let (black, white) = (f32::from(self.blacks[y % 2 * 2 + x % 2]), f32::from(self.white));
                samples[((top + y) * (left + SIZE[0]) + left + x) * channels + channel] =
                    (black + light * (white - black)).min(white).round() as u16;
            }
        }
        samples
    }

    /// Its colours are sRGB's under the white balance.
    pub fn dng(&self) -> Vec<u8> {
        self.dng_of(&self.samples())
    }

    pub fn dng_of(&self, samples: &[u16]) -> Vec<u8> {
        let (channels, period) = (self.colours(0, 0).len(), self.pattern.split(' ').count());
        let [left, top] = self.border.map(|side| side as u32);
        let [width, height] = [left + SIZE[0] as u32, top + SIZE[1] as u32];
        let matrix: Vec<_> = (0..9).map(|at| XYZ_TO_SRGB_D65[at / 3][at % 3] * NEUTRAL[at / 3]).collect();
        let mut tags: Vec<(u16, Value)> = vec![
            (256, width.into()),
            (257, height.into()),
            (258, Value::Short(vec![16; channels])),
            (262, if self.is_mosaic() { 32803u16 } else { 34892 }.into()),
            (271, "Acme".into()),
            (272, "One".into()),
            (277, (channels as u16).into()),
            (50706, [1u8, 4, 0, 0].into()),
            (50708, "Acme One".into()),
            (50713, [2u16, 2].into()),
            (50714, Value::Short(self.blacks.iter().flat_map(|black| vec![*black; channels]).collect())),
            (50717, Value::Short(vec![self.white; channels])),
            (50730, signed(&[1.0])),
            (50829, [top, left, height, width].into()),
        ];
        if self.pattern != "W" {
            let neutral = NEUTRAL.map(|value| Rational::new_f32(value, 1000));
            tags.extend([(50721, signed(&matrix)), (50728, neutral.into()), (50778, 21u16.into())]);
        }
        if self.is_mosaic() {
            let colours = (0..period * period).map(|at| self.colours(at % period, at / period)[0] as u8);
            tags.extend([(33421, [period as u16; 2].into()), (33422, Value::Byte(colours.collect()))]);
        }
        self.file(tags, bytemuck::cast_slice(samples))
    }

    /// The simplest maker's format that there is: 12 bits from black at 0 to white at 4000, with no white balance.
    pub fn mamiya(self) -> Vec<u8> {
        let camera = Self { blacks: [0; 4], white: 4000, ..self };
        let pack =
            |pair: &[u16]| (u32::from(pair[0]) << 12 | u32::from(pair[1])).to_be_bytes().into_iter().skip(1);
        let tags = vec![
            (256, (SIZE[0] as u32).into()),
            (257, (SIZE[1] as u32).into()),
            (262, 32803u16.into()),
            (271, "Mamiya-OP Co.,Ltd.".into()),
            (272, "MAMIYA ZD".into()),
            (33422, [0u8, 1, 1, 2].into()),
        ];
        camera.file(tags, &camera.samples().chunks(2).flat_map(pack).collect::<Vec<_>>())
    }

    /// The samples come last.
    fn file(&self, usual: Vec<(u16, Value)>, samples: &[u8]) -> Vec<u8> {
        const START: u32 = 4096;
        let mut file = Vec::new();
        let mut writer = TiffWriter::new(Cursor::new(&mut file)).unwrap();
        let mut exif = DirectoryWriter::new();
        exif.add_untyped_tag(34855, 6400u16);
        exif.add_untyped_tag(37500, Value::Undefined(b"the maker's note".to_vec()));
        exif.add_untyped_tag(42036, "Fifty");
        let exif = exif.build(&mut writer).unwrap();
        let storage = [(254, 0), (273, START), (279, samples.len() as u32), (34665, exif)];
        let storage = storage.map(|(tag, value)| (tag, value.into()));
        let usual = usual.into_iter().chain(storage).chain([(259, 1u16.into())]);
        let tags: BTreeMap<_, _> =
            usual.map(|(tag, value)| (tag, Some(value))).chain(self.tags.clone()).collect();
        let mut main = DirectoryWriter::new();
        main.copy(tags.iter().filter_map(|(tag, value)| Some((tag, value.as_ref()?))));
        writer.build(main).unwrap();
        file.resize(START as usize, 0);
        [&file, samples].concat()
    }
}

/// A DNG's list of opcodes, each with its number and its parameters as 32-bit words.
pub fn opcodes(list: &[(u32, Vec<u32>)]) -> Value {
    let head = |number, parameters: &[u32]| [number, 0x0103_0000, 0, 4 * parameters.len() as u32];
    let words =
        list.iter().flat_map(|(number, parameters)| [&head(*number, parameters)[..], parameters].concat());
    Value::Undefined([list.len() as u32].into_iter().chain(words).flat_map(u32::to_be_bytes).collect())
}

pub struct Dng {
    /// The active area, with black at 0 and white at 1.
    pub light: Pixels,
    pub main: IFD,
}

impl Dng {
    pub fn tag(&self, tag: u16) -> Option<Value> {
        let mut directories = self.main.sub.values().flatten().chain([&self.main]);
        directories.find_map(|directory| Some(directory.entries.get(&tag)?.value.clone()))
    }

    /// In sRGB, if the scene's white filled this share of the range.
    pub fn shown(&self, exposure: f32) -> Pixels {
        let neutral = if self.light.channels == 1 { &NEUTRAL[1..2] } else { &NEUTRAL };
        let values = self.light.values.iter().zip(neutral.iter().cycle());
        Pixels {
            values: values.map(|(light, white)| to_display(light / white / exposure)).collect(),
            ..self.light
        }
    }
}

impl Sandbox {
    /// Denoises `in.raw` into `out.dng`, and reads that with rawler.
    #[track_caller]
    pub fn restore(&self, file: Vec<u8>, flags: &str) -> Dng {
        self.put("in.raw", file);
        self.denoise(&format!("in.raw out.dng {flags}")).ends(0, &[]);
        self.dng("out.dng")
    }

    pub fn dng(&self, name: &str) -> Dng {
        let bytes = self.bytes(name);
        let image = rawler::decode(&RawSource::new_from_slice(&bytes), &Default::default()).unwrap();
        let (black, white) = (image.blacklevel.as_vec()[0], image.whitelevel.as_vec()[0]);
        let values =
            image.pixels_u16().iter().map(|sample| (f32::from(*sample) - black) / (white - black)).collect();
        let stored = Pixels { size: [image.width, image.height], channels: image.cpp, depth: "f32", values };
        let active = image.active_area.unwrap();
        let main = IFD::new_root(&mut Cursor::new(&bytes), 0).unwrap();
        Dng { light: stored.crop([active.p.x, active.p.y], [active.d.w, active.d.h]), main }
    }
}
