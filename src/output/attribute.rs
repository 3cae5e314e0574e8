//! The mark of a file that has no room for one, kept by the file system: an extended attribute, or on Windows
//! a second stream.

use std::path::Path;

const NAME: &str = "user.d4r.mark";

/// Where the file system keeps none, the file stays unmarked.
pub fn set(path: &Path, line: &str) {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let _ = rustix::fs::setxattr(path, NAME, line.as_bytes(), rustix::fs::XattrFlags::empty());
    #[cfg(windows)]
    let _ = std::fs::write(stream(path), line);
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn get(path: &Path) -> Option<Vec<u8>> {
    let mut line = vec![0; super::mark::BLANK.len()];
    rustix::fs::getxattr(path, NAME, &mut line[..]).ok().map(|_| line)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn get(path: &Path) -> Option<Vec<u8>> {
    std::fs::read(stream(path)).ok()
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn stream(path: &Path) -> std::ffi::OsString {
    [path.as_os_str(), NAME.as_ref()].join(":".as_ref())
}
