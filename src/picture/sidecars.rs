//! The XMP files in which editors keep what they know of a RAW file, since they do not write to it.

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::{fs, io};

use twox_hash::XxHash3_64;

use super::{Store, is_raw};

/// An editor's masks and tables take a few megabytes.
const MOST_BYTES: u64 = 64 << 20;

pub struct Sidecar {
    pub path: PathBuf,
    pub content: io::Result<Vec<u8>>,
}

/// `IMG.CR2.xmp` comes before `IMG.xmp`, which a JPEG of the same shot may share.
#[derive(Default)]
pub struct Sidecars(pub Vec<Sidecar>);

impl Sidecars {
    /// Of the `file` at `path`. Only a RAW file has any, and a pipe has no path.
    pub fn beside(path: Option<&Path>, file: &Store) -> Self {
        let Some(path) = path.filter(|_| is_raw(file)) else { return Self::default() };
        let mut stems = vec![path.to_owned(), path.with_extension("")];
        stems.dedup();
        let find = |stem: PathBuf| {
            let names = [".xmp", ".XMP"].map(|end| [stem.as_os_str(), end.as_ref()].join("".as_ref()));
            names.into_iter().map(PathBuf::from).find(|name| name.is_file() && name != path)
        };
        Self(stems.into_iter().filter_map(find).map(|path| Sidecar { content: read(&path), path }).collect())
    }

    /// Of the whole input, from that of the `file` alone.
    pub fn digest(&self, file: u64) -> u64 {
        self.0.iter().fold(file, |digest, Sidecar { path, content }| {
            let mut hasher = XxHash3_64::with_seed(digest);
            hasher.write(path.file_name().unwrap_or_default().as_encoded_bytes());
            hasher.write(content.as_deref().unwrap_or_default());
            hasher.finish()
        })
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    match path.metadata()?.len() {
        ..=MOST_BYTES => fs::read(path),
        _ => Err(io::Error::other(format!("it is larger than {} MiB", MOST_BYTES >> 20))),
    }
}
