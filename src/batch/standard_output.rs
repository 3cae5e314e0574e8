//! Standard output, which may have been closed.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Before `main`, Rust puts /dev/null in the place of a closed stream, and what is written to it would be
/// lost without an error. The loader calls this earlier still.
#[cfg(unix)]
#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static AT_START: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: this only asks for a descriptor's flags, and fails if it is not open.
        WAS_CLOSED.store(unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) } == -1, Ordering::Relaxed);
    }
    note
};

pub fn write_standard_output(pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    if WAS_CLOSED.load(Ordering::Relaxed) {
        return Err(io::Error::other("it is closed"));
    }
    let mut stream = io::stdout().lock();
    pieces.iter().try_for_each(|piece| stream.write_all(piece.as_ref()))?;
    stream.flush()
}
