//! TIFF stacks and FITS, as tifffile and astropy read them back.

use crate::sandbox::Sandbox;

#[test]
fn a_stack_under_one_directory_keeps_its_slices() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/stack_one_directory.tif a.tif").ends(0, &[]);
    let mut decoder = tiff::decoder::Decoder::new(std::io::Cursor::new(sandbox.bytes("a.tif"))).unwrap();
    assert!(decoder.seek_to_image(2).is_ok() && !decoder.more_images());
    sandbox.denoise("@faults/stack_one_directory.tif a.webp").ends(1, &["3 frames", "WebP"]);
    sandbox.denoise("@faults/stack_one_directory.tif a.png").ends(1, &["3 frames", "PNG"]);
    assert_eq!(sandbox.files("."), ["a.tif"]);
}

#[test]
#[ignore = "needs Python"]
fn each_kind_of_tiff_stack_keeps_its_shape_type_and_header() {
    Sandbox::new().script("tiff_stacks");
}

#[test]
#[ignore = "needs Python"]
fn fits_keeps_its_type_header_and_other_parts() {
    Sandbox::new().script("fits_parts");
}

#[test]
#[ignore = "needs Python"]
fn fits_crosses_to_other_formats_with_its_first_row_lowest() {
    Sandbox::new().script("fits_conversions");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Python"]
fn a_stack_or_stream_far_longer_than_the_memory_allowed_goes_through() {
    let sandbox = Sandbox::new();
    sandbox.script("long_stack");
    for line in ["in.tif -", "in.fits -", "- - < in.fits", "- - < in.y4m"] {
        let script = format!("ulimit -d 80000; $D4R denoise {line} --strength 0 --threads 2 > /dev/null");
        sandbox.shell(&script).ends(0, &[]);
    }
}
