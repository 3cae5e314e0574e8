//! Frames from a pipe.

#![no_main]

use std::io::Write;
use std::os::fd::AsRawFd;

/// Any system's pipe takes this much with nobody reading.
const PIPE_BYTES: usize = 16 << 10;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&data[..data.len().min(PIPE_BYTES)]).unwrap();
    drop(writer);
    d4r_fuzz::read(format!("/dev/fd/{}", reader.as_raw_fd()).as_ref());
});
