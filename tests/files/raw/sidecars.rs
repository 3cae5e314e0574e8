//! XMP sidecars, which go inside the result.

use super::camera::Camera;
use crate::sandbox::{Run, Sandbox};

const LIGHTROOM: &str = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xap="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
    xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
    xap:Rating="2" xap:Label="Green" tiff:Orientation="1" dc:format="image/x-canon-cr2"
    crs:Exposure2012="+0.35" crs:Temperature="4100" crs:LuminanceSmoothing="40" crs:EnhanceDenoiseVersion="1">
   <crs:ColorNoiseReduction>25</crs:ColorNoiseReduction>
   <dc:description><rdf:Alt><rdf:li xml:lang="x-default">Möwen &amp; Meer</rdf:li></rdf:Alt></dc:description>
   <mwg-rs:Regions><rdf:Description><mwg-rs:RegionList><rdf:Bag><rdf:li mwg-rs:Name="Ada"/></rdf:Bag></mwg-rs:RegionList>
   </rdf:Description></mwg-rs:Regions>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>"#;

const DARKTABLE: &str = "\u{FEFF}<?xml version='1.0' encoding='UTF-8'?>
<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>
 <rdf:Description rdf:about='' xmlns:xmp='http://ns.adobe.com/xap/1.0/' xmlns:dc='http://purl.org/dc/elements/1.1/'
   xmlns:darktable='http://darktable.sf.net/' xmp:Rating='4' darktable:history_end='1'>
  <darktable:colorlabels><rdf:Seq><rdf:li>2</rdf:li></rdf:Seq></darktable:colorlabels>
  <darktable:history><rdf:Seq><rdf:li darktable:operation='denoiseprofile'/></rdf:Seq></darktable:history>
  <dc:subject><rdf:Bag><rdf:li>harbour</rdf:li></rdf:Bag></dc:subject>
 </rdf:Description></rdf:RDF></x:xmpmeta>";

const CAMERA: &str = "<x:xmpmeta xmlns:x='adobe:ns:meta/'><RDF xmlns='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>
<Description xmlns:xmp='http://ns.adobe.com/xap/1.0/'><xmp:Rating>0</xmp:Rating><xmp:CreatorTool>Firmware</xmp:CreatorTool>
</Description></RDF></x:xmpmeta>\0";

fn card(camera: Camera) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put("card/A.MEF", camera.with(700, CAMERA.as_bytes()).mamiya());
    sandbox.put("card/A.XMP", LIGHTROOM);
    sandbox.put("card/A.MEF.xmp", DARKTABLE);
    sandbox
}

#[track_caller]
fn assert_holds(file: &[u8], kept: &[&str], gone: &[&str]) {
    let text = String::from_utf8_lossy(file);
    kept.iter().for_each(|words| assert!(text.contains(words), "{words} is missing"));
    gone.iter().for_each(|words| assert!(!text.contains(words), "{words} is there"));
}

#[test]
fn a_dng_takes_what_still_holds_of_both_sidecars() {
    let sandbox = card(Camera::default());
    sandbox
        .denoise("card/A.MEF card/A.dng")
        .ends(0, &["not kept", "darktable's edits", "Lightroom's Denoise"]);
    let kept = [
        "Rating='4'",
        "xmp:Label=\"Green",
        "Möwen &amp; Meer",
        "harbour",
        "colorlabels",
        "Ada",
        "Firmware",
        "+0.35",
        "4100",
    ];
    let gone = ["Rating=\"2\"", "Rating>0", "denoiseprofile", "history_end", "Enhance", "x-canon-cr2"];
    assert_holds(&sandbox.bytes("card/A.dng"), &kept, &gone);
    assert_holds(
        &sandbox.bytes("card/A.dng"),
        &["Smoothing=\"0\"", "ColorNoiseReduction=\"0\""],
        &["\"40\"", ">25<"],
    );
    assert_eq!(sandbox.files("card"), ["A.MEF", "A.MEF.xmp", "A.XMP", "A.dng"]);
    assert!(
        sandbox.bytes("card/A.XMP") == LIGHTROOM.as_bytes()
            && sandbox.bytes("card/A.MEF.xmp") == DARKTABLE.as_bytes()
    );

    assert_holds(
        &sandbox.denoise("card/A.MEF - --white-balance 3200").ends(0, &[]).stdout,
        &["+0.35"],
        &["4100"],
    );
    let run = sandbox.denoise("card/A.MEF bare.dng --strip").ends(0, &[]);
    assert!(!run.stderr.contains("not kept"), "{}", run.stderr);
    assert_holds(&sandbox.bytes("bare.dng"), &[], &kept);
}

#[test]
fn edits_and_faces_stay_only_where_they_fit() {
    let sandbox = card(Camera::default());
    sandbox.denoise("card/A.MEF a.dng --crop 32x32+8+8").ends(0, &["Lightroom's edits", "regions"]);
    assert_holds(&sandbox.bytes("a.dng"), &["harbour", "Green"], &["Ada", "+0.35"]);
    sandbox.denoise("card/A.MEF a.jpg").ends(0, &["Lightroom's edits"]);
    assert_holds(&sandbox.bytes("a.jpg"), &["harbour", "Green", "Ada"], &["+0.35"]);

    let turned = card(Camera::default().with(274, 6u16));
    turned.denoise("card/A.MEF a.jpg").ends(0, &["rotation", "regions"]);
    assert_holds(&turned.bytes("a.jpg"), &["harbour"], &["Ada", "tiff:Orientation"]);

    // A DNG has Lightroom's edits inside.
    sandbox.restore(Camera::default().with(700, LIGHTROOM.as_bytes()).dng(), "");
    assert_holds(&sandbox.bytes("out.dng"), &["+0.35", "Smoothing=\"0\""], &["\"40\""]);
}

#[test]
fn a_changed_sidecar_is_a_changed_input() {
    let sandbox = card(Camera::default());
    sandbox.copy("names/twin.jpg", "card/A.JPG");
    sandbox.put("out/A.dng.xmp", "the user's");
    let redone = |line: &str| {
        let lines = sandbox.denoise(&format!("card {line} --json")).ends(0, &[]).json_lines();
        Vec::from_iter(lines.iter().filter(|line| line["status"] == "done").map(|line| line["task"].clone()))
    };
    assert_eq!([redone("out").len(), redone("out").len(), redone("bare --strip").len()], [2, 0, 2]);
    sandbox.put("card/A.XMP", LIGHTROOM.replace("Green", "Brown"));
    assert!(redone("out") == ["raw"] && redone("bare --strip").is_empty());
    assert_holds(&sandbox.bytes("out/A.dng"), &["Brown"], &["Green"]);
    std::fs::remove_file(sandbox.path("card/A.MEF.xmp")).unwrap();
    assert!(redone("out") == ["raw"] && redone("out").is_empty());
    assert_holds(&sandbox.bytes("out/A.dng"), &["Rating=\"2\""], &["harbour"]);
    assert_eq!(sandbox.bytes("out/A.dng.xmp"), b"the user's");
}

#[test]
fn a_damaged_sidecar_is_named_and_spoils_nothing_else() {
    let sandbox = card(Camera::default());
    for damaged in [
        LIGHTROOM.as_bytes()[..700].to_vec(),
        LIGHTROOM.replace("&amp;", "&").into(),
        LIGHTROOM.replace("</rdf:Alt>", "</rdf:Bag>").into(),
        LIGHTROOM.replace("xmlns:dc", "xmlns:cd").into(),
        LIGHTROOM.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        b"<html/>".into(),
        Vec::new(),
    ] {
        sandbox.put("card/A.XMP", damaged);
        sandbox.denoise("card/A.MEF a.dng").ends(0, &["warning", "the sidecar card", "(it is damaged"]);
        assert_holds(&sandbox.bytes("a.dng"), &["harbour", "Firmware"], &["Green"]);
    }
}

#[test]
#[ignore = "needs ExifTool and darktable"]
fn editors_read_what_came_from_a_sidecar() {
    let sandbox = card(Camera::default());
    sandbox.denoise("card/A.MEF a.dng").ends(0, &[]);
    Run::of(sandbox.command("darktable-cli", "a.dng export.jpg").env("HOME", sandbox.path(""))).ends(0, &[]);
    for tags in [sandbox.tags("a.dng"), sandbox.tags("export.jpg")] {
        assert!(
            tags["Rating"] == 4 && tags["Description"] == "Möwen & Meer" && tags["Subject"] == "harbour",
            "{tags}"
        );
    }
}
