//! Finds the files of a folder, and says what could not be looked into.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder::{Found, Refusal};

/// The path without links. RAM disks and other virtual drives on Windows cannot give that.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
        .or_else(|error| if cfg!(windows) && path.exists() { std::path::absolute(path) } else { Err(error) })
}

/// Synology keeps its thumbnails in @eaDir.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "@eaDir"
}

/// Also counts the subfolders that were left out for want of `recursive`. `input` and `output` are the
/// two folders, resolved.
pub fn walk(folder: &Path, [input, output]: [&Path; 2], recursive: bool) -> (Found, usize) {
    let in_output =
        |real: &Path| real.starts_with(output) && !(input.starts_with(output) && real.starts_with(input));
    let unreadable = |cause: io::Error| Some(Refusal::Unreadable(cause.to_string()));
    let (mut found, mut subfolders, mut entered) = (Found::new(), 0, HashSet::new());
    let mut waiting = VecDeque::from([PathBuf::new()]);
    while let Some(name) = waiting.pop_front() {
        let (path, is_top) = (folder.join(&name), name.as_os_str().is_empty());
        let entries = resolve(&path).and_then(|real| {
            if !is_top && (input.starts_with(&real) || in_output(&real) || !entered.insert(real)) {
                return Ok(Vec::new());
            } else if !is_top && !recursive {
                subfolders += 1;
                return Ok(Vec::new());
            }
            fs::read_dir(&path)?.map(|entry| Ok(entry?.file_name())).collect()
        });
        let mut entries = entries.unwrap_or_else(|cause| {
            found.insert(name.clone(), unreadable(cause));
            Vec::new()
        });
        entries.sort();
        for entry in entries {
            let (name, path) = (name.join(&entry), path.join(&entry));
            match fs::metadata(&path) {
                Ok(kind) if kind.is_file() => drop(found.insert(name, None)),
                Ok(kind) if !kind.is_dir() || is_hidden(&entry) => {}
                // Links come last, so that a folder is taken under its own name if it has one here.
                Ok(_) if path.is_symlink() => waiting.push_back(name),
                Ok(_) => waiting.push_front(name),
                // It may be a folder. Otherwise its name decides whether it counts.
                Err(cause) => {
                    drop(found.insert(name, unreadable(cause).filter(|_| recursive && !is_hidden(&entry))))
                }
            }
        }
    }
    (found, subfolders)
}
