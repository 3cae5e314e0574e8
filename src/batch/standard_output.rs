//! Standard output, which may have been closed.

use std::io::{self, Write};

pub fn write_standard_output(pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut stream = io::stdout().lock();
    // Rust's own stream takes a descriptor that cannot be written to for a success.
    #[cfg(unix)]
    if rustix::fs::fcntl_getfl(&stream)? & rustix::fs::OFlags::RWMODE == rustix::fs::OFlags::RDONLY {
        return Err(io::Error::other("it is closed"));
    }
    pieces.iter().try_for_each(|piece| stream.write_all(piece.as_ref()))?;
    stream.flush()
}
