//! Files that appear whole or not at all.
//!
//! A file is written under a hidden name that follows from its own, and renamed. Its writer holds a
//! lock on it, which is how another run tells work in progress from what a killed run left.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use same_file::Handle;

use super::access;
use crate::{Error, PictureError};

const PREFIX: &str = ".d4r-";
const SUFFIX: &str = ".part";

/// The partial files that this process is writing.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Vanishes if it is dropped unfinished. A device or a named pipe is simply written to.
pub struct NewFile {
    name: PathBuf,
    way: Way,
}

enum Way {
    Direct(File),
    Renamed { partial: Partial, target: PathBuf },
}

fn failure(path: &Path, error: io::Error) -> Error {
    Error::of_file(path, PictureError::Unwritable(error.to_string()))
}

impl NewFile {
    /// It gets the mode and the owner of the file that it replaces. Where there is none, nobody may read it
    /// who may not read its `source`.
    pub fn create(path: &Path, source: Option<&Path>) -> Result<Self, Error> {
        let create = || {
            let existing = fs::metadata(path).ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                return Ok(Way::Direct(File::options().write(true).open(path)?));
            }
            let target = if path.is_symlink() { fs::canonicalize(path)? } else { path.to_owned() };
            let model = existing.clone().or_else(|| source?.metadata().ok().filter(Metadata::is_file));
            let partial = Partial::create(partial_path(&target), &access::no_wider_than(model.as_ref()))?;
            existing.inspect(|existing| access::inherit(&partial.file, existing));
            Ok(Way::Renamed { partial, target })
        };
        Ok(Self { name: path.into(), way: create().map_err(|error| failure(path, error))? })
    }

    pub fn append(&mut self, pieces: &[impl AsRef<[u8]>]) -> Result<(), Error> {
        let _span = tracing::info_span!("write").entered();
        let (Way::Direct(file) | Way::Renamed { partial: Partial { file, .. }, .. }) = &mut self.way;
        pieces
            .iter()
            .try_for_each(|piece| file.write_all(piece.as_ref()))
            .map_err(|error| failure(&self.name, error))
    }

    /// Writes over earlier bytes, unless they have left through a pipe.
    pub fn correct(&mut self, at: usize, bytes: &[u8]) -> Result<(), Error> {
        let Way::Renamed { partial: Partial { file, .. }, .. } = &mut self.way else { return Ok(()) };
        let corrected = file.seek(SeekFrom::Start(at as u64)).and_then(|_| file.write_all(bytes));
        corrected.map_err(|error| failure(&self.name, error))
    }

    /// For another program to write to.
    pub fn lend(&self) -> Result<PathBuf, Error> {
        let Way::Renamed { partial, .. } = &self.way else {
            return Err(failure(&self.name, io::Error::other("it is no ordinary file")));
        };
        // There a lock also keeps writers out.
        if cfg!(windows) {
            partial.file.unlock().map_err(|error| failure(&self.name, error))?;
        }
        Ok(partial.path.clone())
    }

    /// Shows `see` what that program has written, and goes on after it.
    pub fn take_back(&mut self, mut see: impl FnMut(&[u8])) -> Result<(), Error> {
        let Way::Renamed { partial, .. } = &mut self.way else { return Ok(()) };
        let mut read = || {
            let mut written = BufReader::with_capacity(1 << 20, File::open(&partial.path)?);
            while !written.fill_buf()?.is_empty() {
                see(written.buffer());
                written.consume(written.buffer().len());
            }
            partial.file.seek(SeekFrom::End(0)).map(drop)
        };
        read().map_err(|error| failure(&self.name, error))
    }

    pub fn partial(&self) -> Option<&Path> {
        if let Way::Renamed { partial, .. } = &self.way { Some(&partial.path) } else { None }
    }

    pub fn finish(self, modified: Option<SystemTime>) -> Result<(), Error> {
        let Way::Renamed { partial, target } = &self.way else { return Ok(()) };
        let finish = || {
            // A network file system may report a full disk no earlier than this.
            access::sync(&partial.file)?;
            modified.map(|time| partial.file.set_modified(time)).transpose()?;
            fs::rename(&partial.path, target)
        };
        finish().map_err(|error| failure(&self.name, error))
    }
}

/// Where `target` is until it is whole. The name is a hash, since the target's may be as long as allowed.
pub fn partial_path(target: &Path) -> PathBuf {
    let name = target.file_name().unwrap_or_default().as_encoded_bytes();
    let fnv = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    target.with_file_name(format!("{PREFIX}{:016x}{SUFFIX}", name.iter().fold(0xcbf2_9ce4_8422_2325, fnv)))
}

pub fn is_partial_name(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// Removes a partial file unless its writer is alive, and says whether it is gone.
pub fn remove_if_abandoned(path: &Path) -> io::Result<bool> {
    let remove = || {
        if path.is_symlink() {
            return fs::remove_file(path).map(|()| true);
        }
        // NFS locks only files that are open for writing.
        let file = File::options().write(true).open(path).or_else(|_| File::open(path))?;
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !is_at(&file, path) {
            return Ok(false);
        }
        fs::remove_file(path).map(|()| true)
    };
    remove().or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(true) } else { Err(error) })
}

/// Removes this process's partial files. No new one is begun while the result is held.
pub fn abandon_writes() -> impl Sized {
    let paths = unfinished();
    for path in paths.iter() {
        let _ = fs::remove_file(path);
    }
    paths
}

/// Whether `path` still names the open file. Where that cannot be told, it is taken to.
fn is_at(file: &File, path: &Path) -> bool {
    let compare = || Ok(Handle::from_path(path)? == Handle::from_file(file.try_clone()?)?);
    compare().unwrap_or_else(|error: io::Error| error.kind() != ErrorKind::NotFound)
}

struct Partial {
    file: File,
    path: PathBuf,
}

impl Partial {
    /// Waits for any other writer of the same target.
    fn create(path: PathBuf, options: &OpenOptions) -> io::Result<Self> {
        loop {
            let mut paths = unfinished();
            match options.open(&path) {
                Ok(file) => {
                    // Not every file system has locks.
                    let _ = file.lock();
                    // Before the lock, another run may have taken it for a leftover.
                    if is_at(&file, &path) {
                        paths.push(path.clone());
                        return Ok(Self { file, path });
                    }
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    drop(paths);
                    if !remove_if_abandoned(&path)? {
                        std::thread::sleep(std::time::Duration::from_millis(20));
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        let mut paths = unfinished();
        if is_at(&self.file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
        paths.retain(|path| *path != self.path);
    }
}
