//! HEIC, AVIF, JPEG XL and BMP, against libheif, libavif, libjxl and Pillow.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "needs Python"]
fn heic_is_read_as_libheif_reads_it() {
    Sandbox::new().script("heic");
}

#[test]
#[ignore = "needs Python"]
fn each_turn_is_made_once_and_metadata_stays() {
    Sandbox::new().script("turns");
}

#[test]
#[ignore = "needs Python"]
fn avif_is_read_as_libavif_reads_it() {
    Sandbox::new().script("avif");
}

#[test]
#[ignore = "needs Python"]
fn jpeg_xl_is_read_as_libjxl_reads_it() {
    Sandbox::new().script("jpeg_xl");
}

#[test]
#[ignore = "needs Python"]
fn bmp_is_read_and_written() {
    Sandbox::new().script("bmp");
}

#[test]
#[ignore = "needs Python"]
fn a_folder_of_a_phone_gets_formats_that_d4r_writes() {
    Sandbox::new().script("phone_folder");
}
