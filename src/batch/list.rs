//! Reads the names of `--files-from`.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::folder::{Found, Refusal};
use super::walk::resolve;

/// A name is a path from the working folder, as `find` prints it, or else a path within `folder`. `input` is
/// that folder, resolved.
pub fn read_list(list: &[u8], folder: &Path, input: &Path) -> Found {
    let from_folder = |path: &Path| {
        let inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let name: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        (inside && input.join(&name).exists()).then_some(name)
    };
    let from_here = |path: &Path| {
        let resolved = || Some(resolve(Path::new(".").join(path).parent()?).ok()?.join(path.file_name()?));
        let as_spelt = path.strip_prefix(folder).ok().and_then(from_folder);
        as_spelt.or_else(|| from_folder(resolved()?.strip_prefix(input).ok()?))
    };
    let read = |line: &[u8]| {
        let either =
            |path: PathBuf| Some([from_here(&path), from_folder(&path)]).filter(|ways| *ways != [None, None]);
        either(path_of(line)).or_else(|| either(path_of(&as_meant(line)))).unwrap_or_default()
    };
    let mut found = Found::new();
    for line in lines(list) {
        let ([here, inside], path) = (read(&line), path_of(&line));
        if let Some((here, inside)) =
            here.as_ref().zip(inside.as_ref()).filter(|(here, inside)| here != inside)
        {
            let [taken, other] = [here, inside].map(|name| folder.join(name));
            if taken.is_file() && other.is_file() {
                tracing::warn!(
                    "the list's {} is taken for {}, and not for {}",
                    path.display(),
                    taken.display(),
                    other.display()
                );
            }
        }
        match here.or(inside) {
            Some(name) if input.join(&name).is_dir() => {}
            Some(name) => drop(found.insert(name, None)),
            None => drop(
                found.insert(path.clone(), Some(Refusal::NotInFolder { name: path, folder: folder.into() })),
            ),
        }
    }
    found
}

fn lines(list: &[u8]) -> Vec<Vec<u8>> {
    let mut text = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(list);
    decoder.read_to_end(&mut text).expect("memory can be read");
    let ends: &[u8] = if text.contains(&0) { &[0] } else { b"\r\n" };
    text.split(|byte| ends.contains(byte))
        .filter(|line| !line.trim_ascii().is_empty())
        .map(Vec::from)
        .collect()
}

/// Without what Windows adds: the quotes of "Copy as path", the space that `echo` leaves, and backslashes.
fn as_meant(line: &[u8]) -> Vec<u8> {
    let ([b'"', line @ .., b'"'] | line) = line.trim_ascii();
    line.iter().map(|byte| if *byte == b'\\' && cfg!(unix) { b'/' } else { *byte }).collect()
}

fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
