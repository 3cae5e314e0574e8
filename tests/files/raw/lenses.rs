//! The lens corrections in makers' files. The tables are real lenses', as their owners have published them.

use rawler::formats::tiff::Value;

use super::makers::{Tags, arw, orf, raf};
use crate::sandbox::Sandbox;

const SONY_BARREL: [i16; 17] =
    [16, 13, -2, -29, -65, -113, -171, -241, -313, -394, -473, -557, -636, -713, -780, -841, -884];
const SONY_COMPACT: [i16; 17] =
    [11, 1136, 1066, 901, 641, 311, -69, -485, -922, -1364, -1771, -2134, 0, 0, 0, 0, 0];
const FUJI_RADII: [f64; 9] = [0.35352, 0.5, 0.61268, 0.70704, 0.79085, 0.8662, 0.93521, 1.0, 1.06056];
const FUJI_PERCENTS: [f64; 9] =
    [-1.5435, -3.4292, -5.1575, -6.7492, -8.312, -9.6693, -10.7823, -11.6802, -11.6802];
/// From the centre of the frame of 120x80 to its corner.
const CORNER: f64 = 72.111;

/// `WarpRectilinear`, as the DNG specification has a reader apply it.
struct Warp {
    numbers: Vec<f64>,
    last: [f64; 2],
}

impl Warp {
    /// Also gives the warnings.
    fn of(file: Vec<u8>) -> (Option<Self>, String) {
        let sandbox = Sandbox::new();
        sandbox.put("in.raw", file);
        let warnings = sandbox.denoise("in.raw out.dng").ends(0, &[]).stderr;
        let dng = sandbox.dng("out.dng");
        let warp = dng.tag(51022).map(|list| {
            let (head, numbers) = list.get_data().split_at(24);
            let head = Vec::from_iter(head.as_chunks().0.iter().map(|word| u32::from_be_bytes(*word)));
            assert_eq!(head, [1, 1, 0x0103_0000, 1, 4 + numbers.len() as u32, 3]);
            let numbers = numbers.as_chunks().0.iter().map(|bytes| f64::from_be_bytes(*bytes)).collect();
            Self { numbers, last: dng.light.size.map(|side| side as f64 - 1.0) }
        });
        (warp, warnings)
    }

    fn centre(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.numbers[18 + axis] * self.last[axis])
    }

    /// Where on the sensor a radius of the corrected frame comes from. Both are 1 at the frame's corner.
    fn source(&self, colour: usize, radius: f64) -> f64 {
        let [across, down] =
            [0, 1].map(|axis| self.centre()[axis].max(self.last[axis] - self.centre()[axis]));
        let square = (radius * CORNER / across.hypot(down)).powi(2);
        radius * self.numbers[6 * colour..][..4].iter().rev().fold(0.0, |sum, weight| sum * square + weight)
    }

    /// Also checks that the corrected frame is filled, and no more is cut from it than that takes.
    fn zoom(&self, first_factor: f64) -> f64 {
        let edges = (0..=20).map(|step| 40.0 / CORNER + (1.0 - 40.0 / CORNER) * f64::from(step) / 20.0);
        assert!(edges.into_iter().all(|edge| self.source(1, edge) < edge + 0.001));
        self.source(1, 0.01) / 0.01 / first_factor
    }
}

fn sony(distortion: &[i16], more: Tags) -> Vec<u8> {
    arw([(0x7037, Value::SShort(distortion.into()))].into_iter().chain(more).collect())
}

fn fuji_table(corner: f64, curves: &[&[f64]]) -> Vec<f64> {
    [&[corner / 9.0][..], &FUJI_RADII, &curves.concat()].concat()
}

#[test]
fn sonys_distortion_becomes_an_opcode() {
    for table in [SONY_BARREL, SONY_COMPACT] {
        let (Some(warp), warnings) = Warp::of(sony(&table, vec![])) else { panic!("no opcode") };
        assert!(!warnings.contains("warning"), "{warnings}");
        assert!((warp.centre()[0] - 61.5).abs() + (warp.centre()[1] - 39.5).abs() < 1e-9);
        let factors =
            Vec::from_iter(table[1..][..table[0] as usize].iter().map(|it| 1.0 + f64::from(*it) / 16384.0));
        assert!((warp.zoom(factors[0]) - 1.0).abs() < 0.003);
        for (at, factor) in factors.iter().enumerate() {
            let radius = at as f64 / (factors.len() - 1) as f64;
            assert!((warp.source(1, radius) - radius * factor).abs() < 3e-4, "{at}");
        }
    }
    // A pincushion leaves the corners empty, unless the picture is enlarged.
    let pincushion = Vec::from_iter([16].into_iter().chain((0..16).map(|at| 3 * at * at)));
    let warp = Warp::of(sony(&pincushion, vec![])).0.unwrap();
    assert!((warp.zoom(1.0) - 0.9631).abs() < 5e-4 && (warp.source(1, 1.0) - 1.0).abs() < 5e-4);
}

#[test]
fn sonys_fringes_get_the_polynomials_that_adobes_converter_gives() {
    // Published for tables with a single 128, in millionths.
    let adobes =
        [(0, 4, [21.7717, -121.9221, 201.6733, -102.1327]), (2, 6, [20.3709, -69.6402, 70.8634, -21.0855])];
    let mut table = vec![0; 33];
    (table[0], table[1 + 4], table[17 + 6]) = (32, 128, 128);
    let warp = Warp::of(sony(&[0; 17], vec![(0x7035, Value::SShort(table))])).0.unwrap();
    for (colour, knot, weights) in adobes {
        for radius in [0.2f64, 0.4, 0.6, 0.8, 1.0] {
            let shift = radius * weights.iter().rev().fold(0.0, |sum, weight| sum * radius * radius + weight);
            assert!(((warp.source(colour, radius) - radius) * 1e6 - shift).abs() < 0.01, "{knot} {radius}");
            assert!((warp.source(1, radius) - radius).abs() < 1e-9);
        }
    }
}

#[test]
fn fujifilms_distortion_and_fringes_become_an_opcode() {
    let fringes = [fuji_table(CORNER, &[&[0.0006; 9], &[-0.001; 9]]), vec![CORNER / 9.0]].concat();
    let tables = [
        (0xF00B, &fuji_table(CORNER, &[&FUJI_PERCENTS])[..]),
        (0xF00F, &fringes),
        (0xF010, &fuji_table(CORNER, &[&[80.0; 9]])),
    ];
    let (Some(warp), warnings) = Warp::of(raf(&tables, 0)) else { panic!("no opcode") };
    assert!(warnings.contains("vignetting") && !warnings.contains("distortion"), "{warnings}");
    // The middle of the long edge stays where it is, and there the table has -4.27%.
    let zoom = 1.0 / (1.0 - 0.04268);
    assert!((warp.zoom(1.0) - zoom).abs() < 0.01);
    for (on_sensor, percent) in FUJI_RADII.into_iter().zip(FUJI_PERCENTS).take(8) {
        let radius = on_sensor / (1.0 + percent / 100.0) / zoom;
        let [red, green, blue] = [0, 1, 2].map(|colour| warp.source(colour, radius));
        assert!((green - on_sensor).abs() < 1e-3, "{on_sensor} {green}");
        assert!((red / green - 1.0006).abs() < 1e-6 && (blue / green - 0.999).abs() < 1e-6);
    }

    // The older cameras have eleven radii from the centre on.
    let percents = [0.0, -0.185, -0.428, -0.786, -1.313, -1.992, -2.742, -3.546, -4.337, -5.061, -5.664];
    let radii = (0..11).map(|at| f64::from(at) / 10.0);
    let table = Vec::from_iter([CORNER / 11.0].into_iter().chain(radii).chain(percents));
    let warp = Warp::of(raf(&[(0xF00B, &table)], 0)).0.unwrap();
    assert!((warp.source(1, 0.9 / (1.0 - 0.05061) * (1.0 - 0.02402)) - 0.9).abs() < 5e-4);
}

#[test]
fn what_is_not_understood_is_named_and_not_guessed() {
    let zigzag = Vec::from_iter([16].into_iter().chain((0..16).map(|at| at % 2 * 400)));
    let vignetting = (0x7032, Value::SShort(SONY_BARREL.map(i16::abs).into()));
    let fuji = fuji_table(CORNER, &[&FUJI_PERCENTS]);
    for (file, words) in [
        (arw(vec![]), "any built-in lens corrections"),
        (sony(&SONY_BARREL, vec![(0x7036, Value::SShort(vec![0]))]), "correction of lens distortion"),
        (sony(&SONY_BARREL, vec![(50720, [120u32, 66].into())]), "any built-in lens corrections"),
        (sony(&SONY_BARREL[..9], vec![]), "correction of lens distortion"),
        (
            sony(&[16, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -9000], vec![]),
            "correction of lens distortion",
        ),
        (sony(&zigzag, vec![]), "no DNG opcode can follow"),
        (sony(&[0; 17], vec![vignetting]), "correction of vignetting"),
        (raf(&[], 0), "any built-in lens corrections"),
        (raf(&[(0xF00B, &fuji)], 2), "any built-in lens corrections"),
        (raf(&[(0xF00B, &fuji[..17])], 0), "any built-in lens corrections"),
        (raf(&[(0xF00B, &fuji_table(1.25 * CORNER, &[&FUJI_PERCENTS]))], 0), "any built-in lens corrections"),
        (orf(), "any built-in lens corrections"),
    ] {
        let (warp, warnings) = Warp::of(file);
        assert!(warp.is_none() && warnings.contains(words), "{words}: {warnings}");
    }
    let sandbox = Sandbox::new();
    sandbox.denoise("%raw/lens_corrections.nef a.dng").ends(0, &["warning", "lens corrections"]);
    sandbox.put("in.arw", sony(&SONY_BARREL, vec![]));
    sandbox.denoise("in.arw a.jpg").ends(0, &["not kept", "lens distortion"]);
    sandbox.denoise("in.arw a.dng --crop 32x32+0+0").ends(0, &["not kept", "lens corrections"]);
    assert_eq!(sandbox.dng("a.dng").tag(51022), None);
}
