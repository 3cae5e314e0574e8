//! Model files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = d4r::Model::from_bytes("fuzz", data.to_vec());
});
