//! Sample types, extra channels and layers, as tifffile and OpenEXR read them back.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "needs Python"]
fn a_tiff_keeps_its_sample_type() {
    Sandbox::new().python(
        r#"
        import tifffile
        clean, noisy = scene()
        cases = [("i1", -100, 200), ("i2", -1024, 2000), ("i2", -30000, 60000), ("u4", 0, 4e9), ("u4", 100, 900)]
        cases += [("i4", -500, 4000), ("i8", 0, 3000), ("f8", 0, 1), ("f8", 0, 1e-17), (">f8", 300, 20)]
        for kind, black, span in cases:
            samples = (black + span * noisy).astype(kind)
            tifffile.imwrite("in.tif", samples, compression="zlib", predictor=kind != "i8")
            assert d4r("in.tif out.tif") == d4r("in.tif same.tif --strength 0") == ""
            result = tifffile.imread("out.tif")
            assert result.dtype.name == samples.dtype.name and np.array_equal(tifffile.imread("same.tif"), samples)
            assert gain(black + span * clean, samples, result) > 7, (kind, span)
            assert abs(result.mean() - samples.mean()) < 0.005 * span, (kind, span)
        for name in ["refused_int16", "refused_uint32", "refused_zstd"]:
            d4r(f"@faults/{name}.tif same.tif --strength 0")
            before, after = tifffile.imread(at(f"faults/{name}.tif")), tifffile.imread("same.tif")
            assert before.dtype == after.dtype and np.array_equal(before, after)
        tifffile.imwrite("in.tif", np.int16(60000 * noisy - 30000))
        assert "below 0 are clipped" in d4r("in.tif out.png")
        "#,
    );
}

#[test]
#[ignore = "needs Python and ffmpeg"]
fn ycbcr_becomes_rgb() {
    Sandbox::new().python(
        r#"
        from PIL import Image
        colour = np.uint8(255 * scene(3)[0].transpose(1, 2, 0))
        Image.fromarray(colour).save("rgb.png")
        subprocess.run("ffmpeg -v error -i rgb.png -pix_fmt yuv420p halved.tif".split(), check=True)
        d4r("halved.tif a.png --strength 0")
        assert np.abs(np.int16(Image.open("a.png")) - colour).mean() < 3
        d4r("@faults/refused_ycbcr.tif a.png --strength 0")
        assert np.abs(np.int16(Image.open("a.png")) - Image.open(at("faults/refused.bmp"))).max() <= 3
        "#,
    );
}

#[test]
fn a_cameras_thumbnail_is_no_second_page() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/camera_with_thumbnail.tif a.png").ends(0, &["preview"]);
    assert_eq!(sandbox.pixels("a.png").size, [96, 64]);
}

#[test]
#[ignore = "needs Python"]
fn a_scanners_infrared_is_kept_untouched() {
    Sandbox::new().python(
        r#"
        import tifffile
        assert d4r("@faults/scan_with_infrared.tif a.tif") == ""
        assert (tifffile.imread("a.tif")[..., 3] == 200).all()
        clean, noisy = (each.transpose(1, 2, 0) * 65535 for each in scene(4))
        scan = np.uint16(noisy)
        tifffile.imwrite("in.tif", scan.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", extrasamples=[0])
        d4r("in.tif a.tif --crop 40x30+8+4")
        result, part = tifffile.imread("a.tif").transpose(1, 2, 0), np.s_[4:34, 8:48, :3]
        assert tifffile.TiffFile("a.tif").pages[0].extrasamples == (0,)
        assert np.array_equal(result[..., 3], scan[4:34, 8:48, 3]) and gain(clean[part], scan[part], result[..., :3]) > 6
        assert "the channel 4" in d4r("in.tif a.png")
        "#,
    );
}

#[test]
#[ignore = "needs Python"]
fn an_exr_keeps_its_other_layers_and_parts() {
    Sandbox::new().python(
        r#"
        import OpenEXR
        def read(path):
            parts = OpenEXR.File(path, separate_channels=True).parts
            return {(part.name(), name): each.pixels for part in parts for name, each in part.channels.items()}
        def changed(path):
            warnings, before, after = d4r(f"{path} out.exr"), read(path), read("out.exr")
            assert [(key, each.dtype) for key, each in before.items()] == [(key, each.dtype) for key, each in after.items()]
            return warnings, sorted(" ".join(key).strip() for key in before if not np.array_equal(before[key], after[key]))
        assert changed(at("faults/layers_ao_first.exr")) == ("", [f"ViewLayer.Combined.{each}" for each in "BGR"])
        assert "the channel ViewLayer.AO.R" in d4r("@faults/layers_ao_first.exr a.tif")

        noisy = np.float32(scene(4)[1])
        def part(name, channels):
            return OpenEXR.Part({"type": OpenEXR.scanlineimage}, channels, name)
        rgb = dict(zip("RGB", noisy))
        OpenEXR.File([part("albedo", {**rgb}), part("beauty", {**rgb, "id": np.uint32(4e9 * noisy[3]) + 1})]).write("in.exr")
        assert changed("in.exr") == ("", ["beauty B", "beauty G", "beauty R"])
        OpenEXR.File([part("left", {**rgb}), part("right", {**rgb})]).write("in.exr")
        assert "only the layer left" in changed("in.exr")[0]
        "#,
    );
}

#[test]
fn an_exrs_levels_and_subsampling_are_named() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/mipmap.exr a.exr").ends(0, &["warning", "levels of the mipmap"]);
    sandbox.denoise("@faults/refused_subsampled.exr b.exr").ends(1, &["subsampling", "not supported"]);
}
