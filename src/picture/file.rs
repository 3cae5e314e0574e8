//! Reads a file's bytes as they were at one moment.
//!
//! They are copied, not mapped: another process can change or cut a mapped file under the decoder.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use super::format::has_raw_extension;
use super::read::check_size;
use super::{Format, Picture, PictureError, is_raw};

/// From this length on, the header is judged before the rest is read.
const LARGE_BYTES: u64 = 64 << 20;

pub fn read_file(path: &Path, max_pixels: u64) -> Result<Vec<u8>, PictureError> {
    let mut file = File::open(path)?;
    if file.metadata()?.len() >= LARGE_BYTES {
        let mut start = [0; 16];
        file.read_exact(&mut start)?;
        if let Some(error) = Format::of_content(&start).err().filter(|error| *error != PictureError::Raw) {
            return Err(error);
        }
        file.rewind()?;
        // What is wrong with a damaged header is for the decoder to say.
        if let Ok(size) = imagesize::reader_size(BufReader::new(&file)) {
            check_size([size.width, size.height], max_pixels)?;
        }
        file.rewind()?;
    }
    let mut bytes = Vec::new();
    unchanged_during(&file, || (&file).read_to_end(&mut bytes))?;
    refuse_preview(path, &bytes)?;
    Ok(bytes)
}

/// What a file of a kind that d4r only reads becomes, unless a format is asked for.
pub fn converted_format(path: &Path) -> Option<Format> {
    /// Most often holds the header, and a folder of thousands is listed before any work begins.
    const START_BYTES: u64 = 256 << 10;
    let by_header = |bytes: u64| {
        let mut start = Vec::new();
        File::open(path).ok()?.take(bytes).read_to_end(&mut start).ok()?;
        Picture::layout_of(&start).map(|layout| Format::Heic.for_output(&layout))
    };
    match has_raw_extension(path) {
        true => Some(Format::Dng),
        false if !Format::is_only_read(path) => None,
        false => path
            .is_file()
            .then(|| by_header(START_BYTES).or_else(|| by_header(u64::MAX)))
            .flatten()
            .or(Some(Format::Jpeg)),
    }
}

/// What is left of a damaged RAW file may pass for a TIFF of its preview.
fn refuse_preview(path: &Path, bytes: &[u8]) -> Result<(), PictureError> {
    match Format::of_content(bytes) {
        Err(PictureError::EmptyFile) => Ok(()),
        Ok(Format::Tiff) | Err(_) if has_raw_extension(path) && !is_raw(&bytes.into()) => {
            Err(PictureError::DamagedRaw("it holds no sensor data that d4r can find".into()))
        }
        _ => Ok(()),
    }
}

/// A file that is rewritten during `read` would give the start of one picture and the end of another.
fn unchanged_during<T>(file: &File, read: impl FnOnce() -> io::Result<T>) -> Result<T, PictureError> {
    // A named pipe changes by being read.
    let stamp = || file.metadata().map(|now| now.is_file().then(|| (now.len(), now.modified().ok())));
    let (before, result) = (stamp()?, read()?);
    if stamp()? == before { Ok(result) } else { Err(PictureError::Changed) }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_file_that_is_rewritten_during_the_read_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("picture");
        for other in ["as long", "short", "rather longer"] {
            fs::write(&path, "a first").unwrap();
            let file = File::options().read(true).write(true).open(&path).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            assert_eq!(unchanged_during(&file, || Ok(())), Ok(()));
            assert_eq!(unchanged_during(&file, || fs::write(&path, other)), Err(PictureError::Changed));
        }
    }

    fn large_file(start: &[u8], bytes: u64) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, start).unwrap();
        file.as_file().set_len(bytes).unwrap();
        file
    }

    #[test]
    fn a_large_files_bytes_outlast_the_file() {
        let file = large_file(b"P5 8192 8192 255\n", 17 + LARGE_BYTES);
        let bytes = read_file(file.path(), u64::MAX).unwrap();
        fs::write(&file, "another").unwrap();
        assert!(bytes.starts_with(b"P5 8192") && bytes.last() == Some(&0));
    }

    #[test]
    fn a_large_file_is_refused_from_its_header() {
        let refusal = |start: &[u8]| read_file(large_file(start, LARGE_BYTES).path(), 100).err();
        assert_eq!(refusal(b"a film"), Some(PictureError::UnknownFormat));
        assert!(matches!(refusal(b"P6\n9000 9000\n255\n"), Some(PictureError::TooManyPixels { .. })));
        for name in [
            "png/rgb16.png",
            "jpeg/grey.jpg",
            "tiff/rgb16_metadata.tif",
            "tiff/rgb8_deflate_bigtiff.tiff",
            "webp/lossy.webp",
        ] {
            let start = fs::read(format!("{}/tests/inputs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert!(matches!(refusal(&start), Some(PictureError::TooManyPixels { .. })), "{name}");
        }
    }
}
