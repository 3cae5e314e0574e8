//! Whole files of any format.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    d4r_fuzz::rewrite(data);
});
