//! What writing a file takes that differs between systems.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};

/// For a new file that only those may read who may read `model`.
pub fn no_wider_than(model: Option<&Metadata>) -> OpenOptions {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    if let Some(model) = model {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        let readers = model.mode() & 0o044;
        options.mode(0o600 | readers | readers >> 1);
    }
    #[cfg(not(unix))]
    let _ = model;
    options
}

/// As far as is allowed: only root can give a file away, and memory cards have neither owners nor modes.
pub fn inherit(file: &File, old: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ =
            fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    }
    let _ = file.set_permissions(old.permissions());
}

/// Where the file system can. On macOS `sync_data` also flushes the drive, which shares refuse to do.
pub fn sync(file: &File) -> io::Result<()> {
    #[cfg(unix)]
    let result = rustix::fs::fsync(file).map_err(io::Error::from);
    #[cfg(not(unix))]
    let result = file.sync_data();
    result.or_else(|error| if is_not_offered(&error) { Ok(()) } else { Err(error) })
}

fn is_not_offered(error: &io::Error) -> bool {
    // macOS has two numbers for this, and Rust knows only the other.
    #[cfg(unix)]
    if rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::NOTSUP) {
        return true;
    }
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_share_that_cannot_sync_is_no_failure_but_a_full_one_is() {
        assert!(is_not_offered(&rustix::io::Errno::NOTSUP.into()));
        assert!(!is_not_offered(&rustix::io::Errno::NOSPC.into()));
    }
}
