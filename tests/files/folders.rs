//! Folder runs: what is taken, what is reported, and how a run is shared.

use serde_json::{Value, json};

use crate::mark::unmarked;
use crate::sandbox::{Run, Sandbox, input};

fn count(run: &Run, status: &str) -> usize {
    run.json_lines().iter().filter(|line| line["status"] == status).count()
}

#[test]
fn failures_do_not_stop_the_rest_and_are_listed() {
    let sandbox = Sandbox::new();
    for entry in walkdir::WalkDir::new(input("")).into_iter().flatten().filter(|entry| entry.path().is_file())
    {
        let name = entry.path().strip_prefix(input("")).unwrap().to_str().unwrap();
        // These have tests of their own.
        if !name.starts_with("faults") {
            sandbox.copy(name, &format!("in/{name}"));
        }
    }
    let run = sandbox.denoise("in out --recursive --json").ends(1, &["14 of 76 pictures failed"]);
    assert_eq!((count(&run, "done"), count(&run, "failed"), sandbox.files("out").len()), (62, 14, 62));
    let last: Vec<_> = run.stderr.lines().rev().take(15).collect();
    assert!(last.iter().all(|line| line.starts_with("error: ")), "{}", run.stderr);
    assert_eq!(last.iter().filter(|line| line.contains("bad")).count(), 8);
    sandbox.denoise("@png/rgb8.png alone.png").ends(0, &[]);
    assert!(sandbox.bytes("alone.png") == sandbox.bytes("out/png/rgb8.png"));
}

#[test]
fn json_has_one_line_for_each_file() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.put("in/bad.png", "");
    let mut lines = sandbox.denoise("in out --json").ends(1, &[]).json_lines();
    lines.sort_by_key(|line| line["input"].to_string());
    assert!(["seconds", "noise", "removed"].iter().all(|key| lines[0][key].take().is_number()));
    let path = |folder: &str| Value::from(std::path::Path::new(folder).join("00.png").to_str());
    let done = json!({
        "input": path("in"), "output": path("out"), "status": "done", "width": 48, "height": 32, "device": "cpu",
        "task": "denoise", "seconds": null, "noise": null, "removed": null, "warnings": [], "error": null,
    });
    assert_eq!(lines[0], done);
    assert_eq!((&lines[1]["status"], &lines[1]["error"]), (&json!("failed"), &json!("the file is empty")));
}

#[test]
fn finished_outputs_are_skipped_unless_overwritten() {
    let sandbox = Sandbox::with_pictures(3);
    sandbox.denoise("in/01.png out/").ends(0, &[]);
    let run = sandbox.denoise("in out --json").ends(0, &["skipped 1 finished picture", "--overwrite"]);
    assert_eq!((count(&run, "done"), count(&run, "skipped")), (2, 1));
    let run = sandbox.denoise("in out --overwrite --quiet --json").ends(0, &[]);
    assert_eq!((count(&run, "done"), &*run.stderr), (3, ""));
    assert!(unmarked(&sandbox.bytes("out/01.png")) == unmarked(&sandbox.bytes("out/00.png")));
}

#[test]
fn the_output_folder_is_not_an_input() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.copy("names/twin.png", "in/sub/a.png");
    sandbox.denoise("in in/out").ends(0, &["skipped 1 subfolder", "--recursive"]);
    for _ in 0..2 {
        sandbox.denoise("in in/out --recursive").ends(0, &[]);
        assert_eq!(sandbox.files("in/out"), ["00.png", "sub/a.png"]);
    }
}

#[test]
fn an_input_is_never_written_to() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.copy("png/rgb8.png", "in/in/00.png");
    let before = sandbox.bytes("in/00.png");
    sandbox.denoise("in ./in/ --overwrite").ends(2, &["never written to"]);
    sandbox.denoise("in/00.png in/../in/00.png").ends(2, &["never written to"]);
    sandbox.denoise("in . --recursive --overwrite").ends(1, &["among the inputs"]);
    assert!(sandbox.bytes("in/00.png") == before);
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_never_in_circles() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.copy("names/twin.png", "elsewhere/a.png");
    let links =
        "mkdir out && cd in && ln -s . self && ln -s .. up && ln -s ../out result && ln -s ../elsewhere more";
    sandbox
        .shell(&format!("{links} && ln -s . more/again && ln -s 00.png link.png && mkfifo pipe.png"))
        .ends(0, &[]);
    sandbox.denoise("in out --recursive").ends(0, &[]);
    sandbox.shell("ln -s nowhere in/broken.png").ends(0, &[]);
    sandbox.denoise("in out --recursive").ends(1, &["broken.png", "1 of 4 pictures failed"]);
    assert_eq!(sandbox.files("out"), ["00.png", "link.png", "more/a.png"]);
}

#[test]
fn shards_cover_a_folder_once() {
    let sandbox = Sandbox::with_pictures(7);
    let done = [1, 2, 3]
        .map(|k| count(&sandbox.denoise(&format!("in out --shard {k}/3 --overwrite --json")), "done"));
    assert_eq!((done, sandbox.files("out")), ([3, 2, 2], sandbox.files("in")));
}

#[test]
fn a_list_names_files_in_any_usual_way() {
    let sandbox = Sandbox::with_pictures(5);
    sandbox.copy("names/twin.png", "outside.png");
    let absolute = sandbox.path("in/02.png");
    sandbox.put(
        "list",
        format!("in\n00.png\r\n./in/01.png\n\n{}\n00.png\n../outside.png\ngone.png\n", absolute.display()),
    );
    sandbox
        .denoise("in out --files-from list")
        .ends(1, &["outside.png", "gone.png", "2 of 5 pictures failed"]);
    sandbox.put("list", "in/04.png\0");
    sandbox.denoise("in out --files-from list").ends(0, &[]);
    assert_eq!(sandbox.files("out"), ["00.png", "01.png", "02.png", "04.png"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs GNU parallel"]
fn gnu_parallel_spreads_a_job() {
    let sandbox = Sandbox::with_pictures(10);
    let denoise = format!("\"$D4R\" denoise {} --json --overwrite", crate::sandbox::FAST);
    for (folder, script) in [
        ("a", format!("parallel -j4 {denoise} in a --shard {{}}/4 ::: 1 2 3 4")),
        ("b", format!("find in -type f | parallel -j4 --pipe -N3 {denoise} in b --files-from -")),
    ] {
        let run = sandbox.shell(&format!("export HOME=$PWD; {script}")).ends(0, &[]);
        assert_eq!((count(&run, "done"), sandbox.files(folder)), (10, sandbox.files("in")));
    }
}

#[test]
fn several_devices_share_a_run() {
    let sandbox = Sandbox::with_pictures(8);
    let run =
        sandbox.d4r("denoise in out --model fast --device cpu,cpu -v").ends(0, &["denoised 8 pictures"]);
    assert_eq!(run.stderr.matches("ready: ").count(), 2, "{}", run.stderr);
}

#[test]
fn a_missing_device_ends_the_run() {
    let sandbox = Sandbox::with_pictures(8);
    sandbox.d4r("denoise in other --model fast --device vulkan:99").ends(1, &["vulkan:99"]);
    assert!(sandbox.files("other").is_empty());
    sandbox.d4r("denoise in other --model fast --device cpu,vulkan:99").ends(1, &["vulkan:99"]);
}
