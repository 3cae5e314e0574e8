//! HEIC, AVIF, JPEG XL and BMP, against libheif, libavif, libjxl and Pillow.

use crate::sandbox::Sandbox;

const PICTURES: &str = r#"
        import imagecodecs, pillow_heif
        from PIL import Image, ImageCms, ImageOps
        pillow_heif.register_heif_opener()
        rgba = scene(4)[1].transpose(1, 2, 0)[:47, :61]
        def decoded(name, warnings=""):
            assert d4r(f"{name} out.png --strength 0") == warnings
            return imagecodecs.imread("out.png")
        def assert_near(ours, theirs, white=255):
            assert ours.shape == np.shape(theirs), (ours.shape, np.shape(theirs))
            error = np.abs(255 / np.iinfo(ours.dtype).max * ours - 255 / white * np.array(theirs))
            assert error.mean() < 0.5, error.mean()
        profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
        exif[271] = "TestMake"
"#;

fn with_pictures(script: &str) {
    Sandbox::new().python(&format!("{PICTURES}{script}"));
}

#[test]
#[ignore = "needs Python"]
fn heic_is_read_as_libheif_reads_it() {
    with_pictures(
        r#"
        picture = Image.fromarray(np.uint8(255 * rgba))
        for mode, chroma in [("RGB", 420), ("RGB", 422), ("RGB", 444), ("RGBA", 420), ("L", 420)]:
            picture.convert(mode).save("a.heic", quality=80, chroma=chroma)
            assert_near(decoded("a.heic"), Image.open("a.heic"))
        picture.convert("RGB").save("a.heic", matrix_coefficients=1, full_range_flag=0)
        assert_near(decoded("a.heic"), Image.open("a.heic"))

        pillow_heif.from_bytes("RGB;16", (61, 47), np.uint16(65535 * rgba[..., :3]).tobytes()).save("ten.heic")
        theirs = pillow_heif.open_heif("ten.heic", convert_hdr_to_8bit=False, hdr_to_16bit=False)
        assert theirs.info["bit_depth"] == 10 and decoded("ten.heic").dtype == np.uint16
        assert_near(decoded("ten.heic"), np.asarray(theirs), 1023)

        picture.convert("RGB").resize((150, 100)).save("grid.heic", tile_size=64)
        assert b"grid" in open("grid.heic", "rb").read()
        assert_near(decoded("grid.heic"), Image.open("grid.heic"))
        open("cut.heic", "wb").write(open("grid.heic", "rb").read()[:-200])
        assert "damaged HEIC" in d4r("cut.heic out.png", 1)

        picture.save("two.heic", save_all=True, append_images=[picture.rotate(180)])
        assert "other pictures" in d4r("two.heic out.png")
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn each_turn_is_made_once_and_metadata_stays() {
    with_pictures(
        r#"
        picture = Image.fromarray(np.uint8(255 * rgba[..., :3]))
        for name, options in [("a.heic", {"chroma": 444}), ("a.avif", {"subsampling": "4:4:4"})]:
            for exif[274] in range(1, 9):
                picture.save(name, exif=exif.tobytes(), icc_profile=profile, **options)
                assert_near(decoded(name), ImageOps.exif_transpose(Image.open(name)))
                d4r(f"{name} out.jpg --strength 0")
                result = Image.open("out.jpg")
                assert result.info["icc_profile"] == profile and result.getexif()[271] == "TestMake"
                assert result.getexif().get(274, 1) == 1 and result.width == (47 if exif[274] > 4 else 61)
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn avif_is_read_as_libavif_reads_it() {
    with_pictures(
        r#"
        smooth = scene(4)[0].transpose(1, 2, 0)[:47, :61]
        for bits, channels, chroma in [(8, 3, "444"), (8, 4, "444"), (10, 3, "444"), (12, 3, "444"), (8, 1, "400")]:
            samples = (rgba[..., :channels].squeeze() * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
            imagecodecs.imwrite("a.avif", samples, level=80, bitspersample=bits, pixelformat=f"yuv{chroma}")
            assert_near(decoded("a.avif"), imagecodecs.imread("a.avif"), 2**bits - 1)
        # libavif smooths chroma, and libheif does not.
        picture = Image.fromarray(np.uint8(255 * smooth[..., :3])).resize((305, 235), Image.BICUBIC)
        for options in [{}, {"range": "limited"}, {"subsampling": "4:2:2"}]:
            picture.save("a.avif", **options)
            assert np.abs(np.int16(decoded("a.avif")) - Image.open("a.avif")).mean() < 1
        picture.save("film.avif", save_all=True, append_images=[picture.rotate(180)])
        assert "animated AVIF" in d4r("film.avif out.png", 1)
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn jpeg_xl_is_read_as_libjxl_reads_it() {
    with_pictures(
        r#"
        for kind, channels, lossless in [("u1", 3, False), ("u1", 4, True), ("u2", 3, False), ("u2", 1, True)]:
            white = np.iinfo(kind).max
            imagecodecs.imwrite("a.jxl", (rgba[..., :channels].squeeze() * white).astype(kind), lossless=lossless, distance=0 if lossless else 1)
            assert_near(decoded("a.jxl"), imagecodecs.imread("a.jxl"), white)
        Image.fromarray(np.uint8(255 * rgba[..., :3])).save("a.jpg", exif=exif, icc_profile=profile)
        whole = imagecodecs.jpegxl_encode_jpeg(open("a.jpg", "rb").read())
        open("a.jxl", "wb").write(whole)
        assert_near(decoded("a.jxl"), imagecodecs.imread("a.jxl"))
        assert Image.open("out.png").getexif()[271] == "TestMake"
        open("cut.jxl", "wb").write(imagecodecs.jpegxl_encode(np.uint8(255 * rgba))[:-200])
        assert "damaged JPEG XL" in d4r("cut.jxl out.png", 1)
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn bmp_is_read_and_written() {
    with_pictures(
        r#"
        assert np.array_equal(decoded("@faults/refused.bmp"), Image.open(at("faults/refused.bmp")))
        Image.fromarray(np.uint8(255 * rgba[..., :3])).save("a.bmp", dpi=(300, 300))
        assert d4r("a.bmp out.bmp") == "" and round(Image.open("out.bmp").info["dpi"][0]) == 300
        assert gain(255 * scene(4)[0].transpose(1, 2, 0)[:47, :61, :3], Image.open("a.bmp"), Image.open("out.bmp")) > 6
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn a_folder_of_a_phone_gets_formats_that_d4r_writes() {
    with_pictures(
        r#"
        os.mkdir("in")
        picture = Image.fromarray(np.uint8(255 * rgba))
        for name in ["a.HEIC", "b.heic", "b.JPG", "c.avif", "c.heic"]:
            picture.convert("RGB").save(f"in/{name}")
        picture.save("in/alpha.avif")
        imagecodecs.imwrite("in/deep.jxl", np.uint16(65535 * rgba[..., :3]))
        d4r("in out")
        expected = ["a.jpg", "alpha.png", "b.JPG", "b.heic.jpg", "c.avif.jpg", "c.heic.jpg", "deep.png"]
        assert sorted(os.listdir("out")) == expected
        d4r("in/a.HEIC")
        assert Image.open("in/a.denoised.jpg").format == "JPEG"
        assert "d4r writes" in d4r("in/a.HEIC out.heic", 2)
        "#,
    );
}
