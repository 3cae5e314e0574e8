//! The before-and-after page.

use base64::Engine;

use crate::pixels::Pixels;
use crate::sandbox::{FAST, Sandbox, input};

#[test]
fn the_page_holds_the_input_the_result_and_their_difference() {
    let sandbox = Sandbox::new();
    sandbox.d4r(&format!("compare @png/rgb8.png page.html {FAST}")).ends(0, &[]);
    let page = String::from_utf8(sandbox.bytes("page.html")).unwrap();
    assert!(!page.contains("@@") && !page.contains("http:") && !page.contains("https:"));
    let decode = |rest: &str| {
        sandbox.put(
            "part.png",
            base64::prelude::BASE64_STANDARD.decode(rest.split('"').next().unwrap()).unwrap(),
        );
        sandbox.pixels("part.png")
    };
    let [before, after, noise] = &page.split(";base64,").skip(1).map(decode).collect::<Vec<_>>()[..] else {
        panic!()
    };
    assert_eq!(
        (before, after),
        (&Pixels::read(&input("png/rgb8.png")), &sandbox.result("@png/rgb8.png a.png"))
    );
    let values =
        before.values.iter().zip(&after.values).map(|(a, b)| (0.5 + 4.0 * (a - b)).clamp(0.0, 1.0)).collect();
    assert!(noise.distance(&Pixels { values, ..*before }).largest() < 0.6);

    sandbox.d4r(&format!("compare @png/rgb8.png a.png {FAST}")).ends(2, &[".html"]);
}

/// Works the controls, and leaves what it saw in the page's title.
#[cfg(unix)]
const PROBE: &str = r#"<script>onload = () => {
  const seen = [document.querySelector("h1").textContent, document.images.length, window.injected];
  document.querySelector('[data-zoom="1"]').click();
  seen.push(document.querySelector('#after').getBoundingClientRect().width, document.querySelector('#after').naturalWidth);
  const pointer = (name, clientX) => divider.dispatchEvent(new PointerEvent(name, { clientX, bubbles: true }));
  pointer("pointerdown", 0); pointer("pointermove", innerWidth / 4); pointer("pointerup", 0);
  seen.push(getComputedStyle(document.querySelector('#right')).clipPath);
  document.querySelector('#show-noise').click();
  seen.push([...document.images].filter((image) => image.offsetWidth).map((image) => image.id));
  document.title = seen.join("|");
};</script>"#;

#[cfg(unix)]
#[test]
#[ignore = "needs Chromium"]
fn the_page_works_in_a_browser_and_names_stay_text() {
    use crate::sandbox::{D4R, Run};

    let (sandbox, name) = (Sandbox::new(), "<img src=x onerror='injected=1'>@@after@@&amp;\".jpg");
    sandbox.copy("jpeg/orientation6.jpg", name);
    Run::of(sandbox.command(D4R, &format!("compare {FAST}")).args([name, "page.html"])).ends(0, &[]);
    sandbox.put("probed.html", [&sandbox.bytes("page.html"), PROBE.as_bytes()].concat());
    let line = "--headless --no-sandbox --disable-gpu --disable-background-networking --user-data-dir=profile --dump-dom";
    let dom = Run::of(sandbox.command("chromium", line).arg(sandbox.path("probed.html"))).ends(0, &[]).text();
    let title = dom.split("<title>").nth(1).and_then(|rest| rest.split("</title>").next()).unwrap();
    let seen = title.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    assert_eq!(seen, format!("{name}|3||96|96|inset(0px 0px 0px 25%)|before,noise"));
}
