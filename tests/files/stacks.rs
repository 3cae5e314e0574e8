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
    Sandbox::new().python(
        r#"
        import tifffile
        clean, noisy = (4000 * each for each in scene(3, 2))
        labels = {"axes": "TCYX", "finterval": 0.5, "Labels": list("abcdef")}
        kinds = [
            ("u2", {"imagej": True, "metadata": labels, "resolution": (2.5, 2.5)}),
            (">u2", {"imagej": True, "metadata": labels, "truncate": True}),
            ("f4", {"imagej": True, "metadata": labels}),
            ("i2", {"ome": True, "metadata": {"axes": "TCYX", "PhysicalSizeX": 0.2}, "compression": "zstd"}),
            (">f8", {"bigtiff": True, "tile": (32, 32)}),
            ("u4", {"truncate": True}),
        ]
        for kind, options in kinds:
            tifffile.imwrite("in.tif", noisy.astype(kind), photometric="minisblack", **options)
            assert d4r("in.tif out.tif") == "", kind
            before, after = tifffile.TiffFile("in.tif"), tifffile.TiffFile("out.tif")
            for fact in ["shape", "dtype", "axes", "kind"]:
                assert getattr(before.series[0], fact) == getattr(after.series[0], fact), (kind, fact)
            assert (before.imagej_metadata, before.ome_metadata) == (after.imagej_metadata, after.ome_metadata)
            assert before.pages[0].resolution == after.pages[0].resolution and len(after.pages) == 6
            assert all(gain(clean[at], noisy[at], after.asarray()[at]) > 7 for at in np.ndindex(3, 2)), kind

        tifffile.imwrite("in.tif", np.uint16(noisy), ome=True, photometric="minisblack")
        for line, command, size in [("--crop 20x10+0+0", "denoise", (10, 20)), ("--strength 0", "upscale", (96, 128))]:
            assert d4r(f"in.tif out.tif {line}", command=command) == ""
            assert tifffile.imread("out.tif").shape == (3, 2, *size)
        open("cut.tif", "wb").write(open("out.tif", "rb").read()[:-20000])
        assert "damaged TIFF" in d4r("cut.tif other.tif", 1) and not os.path.exists("other.tif")

        green = np.uint16(np.outer([0, 257, 0], range(256)))
        tifffile.imwrite("in.tif", np.uint8(noisy[:, 0] / 16), imagej=True, colormap=green)
        d4r("in.tif out.tif --strength 0")
        assert np.array_equal(tifffile.imread("out.tif"), tifffile.imread("in.tif"))
        assert np.array_equal(tifffile.TiffFile("out.tif").pages[0].colormap, green)
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn fits_keeps_its_type_header_and_other_parts() {
    Sandbox::new().python(
        r#"
        from astropy.io import fits
        def trip(parts, options=""):
            fits.HDUList(parts).writeto("in.fits", overwrite=True, checksum=True)
            warnings = d4r(f"in.fits out.fits {options}")
            after = fits.open("out.fits", checksum=True, memmap=False)
            after.verify("exception")
            return warnings, after
        header = fits.Header({"EXPTIME": 30, "OBJECT": "M 31 / core", "CRPIX1": 3.5, "HISTORY": "stacked"})
        for kind, span, frames in [("u1", 255, ()), ("i1", 120, ()), ("i2", 900, (3,)), ("u2", 60000, (2,)), ("i4", 9000, ()),
                                   ("u4", 9000, (2, 3)), ("i8", 500, ()), ("f4", 0.01, (4,)), ("f8", 1e4, ())]:
            clean, noisy = (span * each for each in scene(*frames))
            warnings, after = trip([fits.PrimaryHDU(noisy.astype(kind), header)])
            assert warnings == "" and after[0].data.dtype.name == np.dtype(kind).name and after[0].data.shape == clean.shape
            assert gain(clean, noisy, after[0].data) > 6, kind
            assert all(after[0].header.cards[key].image == header.cards[key].image for key in header)
            d4r("in.fits same.fits --strength 0")
            assert np.array_equal(fits.getdata("same.fits"), fits.getdata("in.fits"))

        clean, noisy = (np.float32(each) for each in scene())
        noisy[:9, :20] = np.nan
        table = fits.BinTableHDU.from_columns([fits.Column("flux", "E", array=[1, 2])])
        parts = [fits.PrimaryHDU(header=header), fits.ImageHDU(noisy, header, "SCI"), fits.ImageHDU(clean, name="ERR"), table]
        warnings, after = trip(parts)
        assert "only the first image" in warnings and after[0].header["EXPTIME"] == 30
        assert np.array_equal(np.isnan(after["SCI"].data), np.isnan(noisy)) and gain(clean[9:], noisy[9:], after["SCI"].data[9:]) > 6
        assert np.array_equal(after["ERR"].data, clean) and list(after[3].data["flux"]) == [1, 2]
        warnings, after = trip(parts, "--crop 20x10+0+0")
        assert "other parts" in warnings and "CRPIX1" in after[0].header

        counts = np.uint16(900 * scene()[1])
        assert np.abs(trip([fits.PrimaryHDU(counts)], "--depth 32 --strength 0")[1][0].data - counts).max() < 0.01
        fits.writeto("mosaic.fits", counts, fits.Header({"BAYERPAT": "RGGB"}))
        assert "debayer" in d4r("mosaic.fits out.fits", 1)
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn fits_crosses_to_other_formats_with_its_first_row_lowest() {
    Sandbox::new().python(
        r#"
        import shutil, tifffile
        from astropy.io import fits
        os.mkdir("in")
        shutil.copy(at("faults/refused.fits"), "in")
        d4r("in out")
        assert fits.getheader("out/refused.fits")["EXPTIME"] == 30 and fits.getdata("out/refused.fits").dtype == np.uint16
        assert "FITS header" in d4r("in/refused.fits a.tif --strength 0")
        assert np.array_equal(tifffile.imread("a.tif")[::-1], fits.getdata("in/refused.fits"))
        d4r("@faults/stack_one_directory.tif a.fits --strength 0")
        assert np.array_equal(fits.getdata("a.fits")[:, ::-1], tifffile.imread(at("faults/stack_one_directory.tif")))
        assert "differ in size" in d4r("@tiff/multi_page.tif b.fits", 1)
        "#,
    );
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Python"]
fn a_stack_or_stream_far_longer_than_the_memory_allowed_goes_through() {
    let sandbox = Sandbox::new();
    sandbox.python(
        r#"
        import tifffile
        from astropy.io import fits
        frames = np.zeros((400, 512, 512), np.uint8)
        tifffile.imwrite("in.tif", frames)
        fits.writeto("in.fits", frames)
        open("in.y4m", "wb").write(b"YUV4MPEG2 W512 H512 Cmono\n" + 400 * (b"FRAME\n" + frames[0].tobytes()))
        "#,
    );
    for line in ["in.tif -", "in.fits -", "- - < in.fits", "- - < in.y4m"] {
        let script = format!("ulimit -d 80000; $D4R denoise {line} --strength 0 --threads 2 > /dev/null");
        sandbox.shell(&script).ends(0, &[]);
    }
}
