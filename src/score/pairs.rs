//! Finds `NAME.noisy.*` and `NAME.clean.*` in a folder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::picture::{FileError, Picture, has_video_extension, is_picture_file};

#[derive(Clone, Debug)]
pub struct Pair {
    /// What both file names start with.
    pub name: String,
    pub noisy: PathBuf,
    pub clean: PathBuf,
}

impl Pair {
    /// The noisy picture as `denoise` reads it, and the clean one stored in the same way: turned alike, and
    /// linear if the noisy one is. They are of one size, and both grey or both in colour.
    pub fn read(&self) -> Result<[Picture; 2], FileError> {
        let (noisy, clean) = rayon::join(|| read_finite(&self.noisy), || read_finite(&self.clean));
        let (noisy, clean) = (noisy?, clean?);
        let [noisy_kind, clean_kind] = [&noisy, &clean].map(|picture| {
            let [width, height] = picture.shown_size();
            format!("{width}x{height} {}", if picture.is_grey() { "grey" } else { "colour" })
        });
        if noisy_kind != clean_kind {
            let cause = format!("it is {noisy_kind}, but its twin {} is {clean_kind}", self.clean.display());
            return Err(FileError::new(&self.noisy, cause));
        }
        let clean = clean.stored_like(&noisy).and_then(|clean| clean.in_floats(noisy.linear));
        Ok([noisy, clean.map_err(|cause| FileError::new(&self.clean, cause))?])
    }
}

/// A made-up sample in place of a NaN would be scored, or learnt, as if it were true.
pub fn read_finite(path: &Path) -> Result<Picture, FileError> {
    let picture = Picture::read(path)?;
    match picture.view().first_non_finite() {
        Some([x, y]) => Err(FileError::new(path, format!("the pixel at {x},{y} is not finite"))),
        None => Ok(picture),
    }
}

const ROLES: [&str; 2] = ["noisy", "clean"];

/// Every pair in `folder`, by name; there is at least one. Half a pair is an error.
pub fn find_pairs(folder: &Path) -> Result<Vec<Pair>, FileError> {
    let mut halves: BTreeMap<OsString, [Option<PathBuf>; 2]> = BTreeMap::new();
    for path in pictures(folder)? {
        let Some((name, role)) = name_and_role(&path) else { continue };
        if let Some(other) = halves.entry(name).or_default()[role].replace(path.clone()) {
            let cause = format!("{} is the {} picture of this pair too", other.display(), ROLES[role]);
            return Err(FileError::new(&path, cause));
        }
    }
    if halves.is_empty() {
        return Err(FileError::new(folder, "no pairs of NAME.noisy.* and NAME.clean.* pictures"));
    }
    let pair = |(name, halves): (OsString, [Option<PathBuf>; 2])| {
        let name = name.to_string_lossy().into_owned();
        match halves {
            [Some(noisy), Some(clean)] => Ok(Pair { name, noisy, clean }),
            [noisy, clean] => {
                let cause = format!("its twin {name}.{}.* is missing", ROLES[usize::from(noisy.is_some())]);
                Err(FileError::new(&noisy.or(clean).unwrap_or_default(), cause))
            }
        }
    };
    halves.into_iter().map(pair).collect()
}

/// Every picture in `folder` that is not named `NAME.noisy.*`, by name; there is at least one.
pub fn find_clean(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut paths = pictures(folder)?;
    paths.retain(|path| name_and_role(path).is_none_or(|(_, role)| ROLES[role] == "clean"));
    if paths.is_empty() { Err(FileError::new(folder, "no clean pictures")) } else { Ok(paths) }
}

fn pictures(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| FileError::new(folder, error))?;
    paths.retain(|path| !path.is_dir() && is_picture_file(path) && !has_video_extension(path));
    paths.sort();
    Ok(paths)
}

/// The role is an index into [`ROLES`].
fn name_and_role(path: &Path) -> Option<(OsString, usize)> {
    let stem = Path::new(path.file_stem()?);
    let word = stem.extension()?;
    Some((stem.file_stem()?.to_owned(), ROLES.iter().position(|role| word.eq_ignore_ascii_case(role))?))
}
