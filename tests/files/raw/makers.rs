//! Made-up files in Sony's, Fujifilm's and Olympus's own formats, with no more tags than their readers need.

use std::io::Cursor;

use rawler::formats::tiff::{DirectoryWriter, SRational, TiffWriter, Value};

pub type Tags = Vec<(u16, Value)>;

/// Where a block of bytes lies in each TIFF.
const BLOCK: u32 = 4096;

/// A TIFF whose main directory points to `children`.
fn tiff(mut main: Tags, children: Vec<(u16, Tags)>, block: &[u8]) -> Vec<u8> {
    let directory = |tags: Tags| {
        let mut directory = DirectoryWriter::new();
        directory.copy_with_override(tags.iter().map(|(tag, value)| (tag, value)));
        directory
    };
    let mut file = Vec::new();
    let mut writer = TiffWriter::new(Cursor::new(&mut file)).unwrap();
    for (tag, child) in children {
        main.push((tag, directory(child).build(&mut writer).unwrap().into()));
    }
    writer.build(directory(main)).unwrap();
    file.resize(BLOCK as usize, 0);
    [&file, block].concat()
}

/// A bare directory of 32-bit values.
fn entries(values: &[(u16, u32)]) -> Vec<u8> {
    let entry = |(tag, value): &(u16, u32)| {
        [&tag.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat()
    };
    [vec![values.len() as u8, 0], values.iter().flat_map(entry).collect(), vec![0; 4]].concat()
}

/// A grey ramp.
fn samples([width, height]: [u32; 2]) -> Vec<u8> {
    (0..width * height).flat_map(|at| (1500 + (at % width) as u16).to_le_bytes()).collect()
}

/// The frame of 120x80 lies at (2, 0) on a sensor of 124x80, unless `sensor` says otherwise.
pub fn arw(sensor: Tags) -> Vec<u8> {
    // Sony enciphers the white balance with a stream that comes from a key, here 0.
    let mut stream = vec![1u32];
    (1..4).for_each(|at| stream.push(stream[at - 1].wrapping_mul(48_828_125).wrapping_add(1)));
    stream[3] = stream[3] << 1 | (stream[0] ^ stream[2]) >> 31;
    (4..127).for_each(|at| {
        stream.push((stream[at - 4] ^ stream[at - 2]) << 1 | (stream[at - 3] ^ stream[at - 1]) >> 31)
    });
    (127..143).for_each(|at| stream.push(stream[at - 127] ^ stream[at - 63]));
    let (secret_at, samples_at) = (BLOCK + 64, BLOCK + 128);
    // The balance, and the black and white levels.
    let mut secret = vec![3, 0];
    for (tag, at) in [(0x7310u16, 42), (0x7313, 50), (0x787F, 50)] {
        secret
            .extend([&tag.to_le_bytes()[..], &[3, 0, 4, 0, 0, 0], &(secret_at + at).to_le_bytes()].concat());
    }
    secret.extend(
        [0, 0, 512, 512, 512, 512, 16000, 16000, 16000, 16000, 0, 0, 0]
            .into_iter()
            .flat_map(u16::to_le_bytes),
    );
    let secret =
        secret.iter().zip(stream[127..].iter().flat_map(|word| word.to_be_bytes())).map(|(a, b)| a ^ b);

    let mut block = entries(&[(0x7200, secret_at), (0x7201, 64), (0x7221, 0)]);
    // The key is four plain bytes.
    block[28..34].copy_from_slice(&[7, 0, 4, 0, 0, 0]);
    block.resize(64, 0);
    block.extend(secret.chain(samples([124, 80])));
    let numbers =
        [(256, 124), (257, 80), (258, 14), (259, 1), (262, 32803), (273, samples_at), (279, 124 * 80 * 2)];
    let usual = numbers.map(|(tag, value): (u16, u32)| (tag, value.into()));
    let frame = [(50719, [2u32, 0].into()), (50720, [120u32, 80].into())];
    let main = vec![(271, "SONY".into()), (272, "ILCE-7M3".into()), (50740, BLOCK.to_le_bytes().into())];
    let exif = vec![(37500, Value::Undefined(entries(&[(0x102, 0)]))), (42036, "Fifty".into())];
    tiff(main, vec![(330, usual.into_iter().chain(frame).chain(sensor).collect()), (34665, exif)], &block)
}

/// The frame is all the active area, of 120x80.
pub fn raf(tables: &[(u16, &[f64])], crop_mode: u32) -> Vec<u8> {
    let note = [&b"FUJIFILM\x0C\0\0\0"[..], &entries(&[(0x104D, crop_mode)])].concat();
    let exif = vec![(37500, Value::Undefined(note)), (42036, "Fifty".into())];
    let exif = tiff(vec![(271, "FUJIFILM".into()), (272, "X-A2".into())], vec![(34665, exif)], &[]);
    let jpeg =
        [&b"\xFF\xD8\xFF\xE1"[..], &(exif.len() as u16 + 8).to_be_bytes(), b"Exif\0\0", &exif, b"\xFF\xD9"]
            .concat();

    // This camera has 168 unused columns.
    let numbers = [(0xF001, 288), (0xF002, 80), (0xF003, 16), (0xF007, BLOCK), (0xF008, 288 * 80 * 2)];
    let mut sensor = Tags::from(numbers.map(|(tag, value): (u16, u32)| (tag, value.into())));
    sensor.extend([(0xF00A, [256u32; 4].into()), (0xF00E, [300u32; 3].into())]);
    let ratio = |value: &f64| SRational::new((value * 1e7).round() as i32, 10_000_000);
    sensor.extend(
        tables.iter().map(|(tag, table)| (*tag, Value::SRational(table.iter().map(ratio).collect()))),
    );
    let sensor = tiff(Vec::new(), vec![(0xF000, sensor)], &samples([288, 80]));

    let mut header = b"FUJIFILMCCD-RAW 0201".to_vec();
    header.resize(84, 0);
    let places = [148, jpeg.len(), 144, 4, 148 + jpeg.len(), sensor.len()];
    header.extend(places.into_iter().flat_map(|number| (number as u32).to_be_bytes()));
    header.resize(148, 0);
    [header, jpeg, sensor].concat()
}

pub fn orf() -> Vec<u8> {
    let balance = entries(&[(0x1017, 256), (0x1018, 256)]);
    let exif =
        vec![(37500, Value::Undefined([&b"OLYMP\0\x01\0"[..], &balance].concat())), (42036, "Fifty".into())];
    let numbers = [(256, 240), (257, 160), (273, BLOCK), (279, 240 * 160 * 2)];
    let mut main = Tags::from(numbers.map(|(tag, value): (u16, u32)| (tag, value.into())));
    main.extend([(271, "OLYMPUS IMAGING CORP.".into()), (272, "E-M5".into())]);
    let mut file = tiff(main, vec![(34665, exif)], &samples([240, 160]));
    file[..4].copy_from_slice(b"IIRO");
    file
}
