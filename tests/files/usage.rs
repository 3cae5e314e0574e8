//! Pipes, wrong usage, help, completions and logging.

use std::fs::File;

use crate::sandbox::{D4R, FAST, Run, Sandbox, input};

#[test]
fn pipes_carry_pictures() {
    let sandbox = Sandbox::new();
    for (options, name) in [("", "a.jpg"), ("--format tiff", "a.tif"), ("--format exr", "a.exr")] {
        let mut command = sandbox.command(D4R, &format!("denoise - - {options} {FAST}"));
        sandbox.put(
            "piped",
            Run::of(command.stdin(File::open(input("names/twin.jpg")).unwrap())).ends(0, &[]).stdout,
        );
        assert_eq!(sandbox.pixels("piped"), sandbox.result(&format!("@names/twin.jpg {name}")));
    }
    sandbox.denoise("- a.png").ends(1, &["standard input", "empty"]);
}

#[test]
fn closed_pipes_cause_no_panic() {
    let sandbox = Sandbox::with_pictures(2);
    for (line, status) in
        [("denoise in out --json -v", 0), ("denoise in/00.png -", 1), ("completions bash", 0)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let options = if line.starts_with("denoise") { FAST } else { "" };
        let mut command = sandbox.command(D4R, &format!("{line} {options}"));
        Run::of(command.stdout(writer.try_clone().unwrap()).stderr(writer)).ends(status, &[]);
    }
    assert_eq!(sandbox.files("out").len(), 2);
}

#[cfg(unix)]
#[test]
fn links_and_devices_are_written_through() {
    let sandbox = Sandbox::with_pictures(1);
    let script = "echo old > real.png; chmod 600 real.png; ln -s real.png link.png; mkfifo pipe";
    let denoise = format!("$D4R denoise in/00.png --overwrite {FAST}");
    let checks = "test -L link.png && test -p pipe && cmp real.png piped && ls -l real.png";
    let run =
        sandbox.shell(&format!("{script}; {denoise} pipe & cat pipe > piped; {denoise} link.png; {checks}"));
    assert!(run.ends(0, &[]).text().starts_with("-rw-------"));
}

#[test]
fn a_picture_alone_gets_its_result_beside_it_and_never_loses_an_earlier_one() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.denoise("in/00.png").ends(0, &["wrote in", "00.denoised.png"]);
    assert_eq!(sandbox.pixels("in/00.denoised.png"), sandbox.result("in/00.png a.png"));
    sandbox.put("in/00.denoised.png", "retouched");
    sandbox.denoise("in/00.png").ends(1, &["00.denoised.png", "--overwrite"]);
    assert_eq!(sandbox.bytes("in/00.denoised.png"), b"retouched");
    sandbox.denoise("in/00.png --overwrite").ends(0, &[]);
    assert_eq!(sandbox.bytes("in/00.denoised.png"), sandbox.bytes("a.png"));

    sandbox.denoise("in/00.png --format jpeg").ends(0, &["00.denoised.jpg"]);
    sandbox.copy("names/twin.png", "v1.2.png");
    sandbox.denoise("v1.2.png").ends(0, &["v1.2.denoised.png"]);
}

#[test]
fn files_go_into_a_folder_that_exists_or_ends_in_a_slash() {
    let sandbox = Sandbox::with_pictures(3);
    let run = sandbox.denoise("in/00.png out/").ends(0, &["denoised 1 picture"]);
    assert!(!run.stderr.contains("(0.0 MP/s") && !run.stderr.contains("(0 MP/s"), "{}", run.stderr);
    sandbox.denoise("in/00.png --threads 2 in/01.png in/02.png out").ends(0, &["skipped 1 finished"]);
    assert_eq!(sandbox.files("out"), ["00.png", "01.png", "02.png"]);
    assert_eq!(sandbox.pixels("out/02.png"), sandbox.result("in/02.png a.png"));

    // As a shell's `*` gives them.
    sandbox.put("notes.txt", "");
    sandbox.denoise("a.png notes.txt out out").ends(0, &["denoised 1 picture", "skipped 1 side file"]);
    sandbox.denoise("in missing.png a.png new/").ends(1, &["give it alone", "missing.png", "2 of 3"]);
    sandbox.denoise("in/01.png out/01.png in/02.png new/").ends(1, &["name clash"]);
    assert_eq!(sandbox.files("new"), ["02.png", "a.png"]);
}

#[test]
fn a_list_of_files_never_writes_over_one_of_them() {
    let sandbox = Sandbox::with_pictures(3);
    let all = "in/00.png in/01.png in/02.png";
    sandbox.denoise(&format!("{all} --overwrite")).ends(2, &["02.png is not a folder"]);
    sandbox.denoise(&format!("{all} typo")).ends(2, &["typo is not a folder"]);
    sandbox.denoise(&format!("{all} in/ --overwrite")).ends(1, &["among the inputs", "3 of 3"]);
    let original = std::fs::read(input("names/twin.png")).unwrap();
    assert_eq!(sandbox.files("").iter().filter(|name| sandbox.bytes(name) == original).count(), 3);
    assert_eq!(sandbox.files("").len(), 3);
}

#[test]
fn wrong_usage_is_status_2() {
    let sandbox = Sandbox::with_pictures(1);
    for (line, word) in [
        ("in/00.png a.png --strength 2", "0 to 1"),
        ("in/00.png a.png --crop 0x5+1+1", "WxH+X+Y"),
        ("in/00.png a.gif", "names no format"),
        ("in/00.png a.png --format jpeg", "--format"),
        ("in/00.png a.jpg --depth 16", "8-bit"),
        ("in/00.png - --json", "--json"),
        ("in/00.png a.png --duration 5", "only for video"),
        ("in/00.png - --start 5", "only for video"),
        ("in/00.png a.png --video-quality 20", "an OUT named .mp4"),
        ("in/00.png a.y4m --encoder libx265", "an OUT named .mp4"),
        ("in/00.png a.mp4 --quality 20", "takes --video-quality"),
        ("in/00.png a.mp4 --depth 16", "keeps its own"),
        ("in/00.png a.mp4 --start 1:-30", "such as 1:30"),
        ("in/00.png a.mp4 --start 1:1:1:1", "such as 1:30"),
        ("in", "is a folder"),
        ("-", "needs an OUT"),
        ("- in", "no name"),
        ("in/00.png in/00.png/", "not a folder"),
        ("in/00.png a.png --shard 1/2", "needs a folder"),
        ("in/00.png a.png --recursive", "need a folder"),
        ("in in/00.png", "not a folder"),
        ("in out --shard 0/3", "K/N"),
    ] {
        sandbox.denoise(line).ends(2, &[word]);
    }
    sandbox.denoise("missing.png a.png").ends(1, &["missing.png", "no such file"]);
    sandbox.denoise("in/00.png missing/a.png").ends(1, &["a.png", "folder does not exist"]);
    assert_eq!(sandbox.files(""), ["in/00.png"]);
}

#[test]
fn help_completions_and_the_man_page_know_the_flags() {
    let sandbox = Sandbox::new();
    for (line, words) in [
        ("denoise --help", ["Examples:", "--files-from"]),
        ("completions bash", ["denoise", "--files-from"]),
        ("completions zsh", ["denoise", "--files-from"]),
        ("completions fish", ["denoise", "files-from"]),
        ("completions man", [".TH d4r 1", "files\\-from"]),
    ] {
        let text = Run::of(sandbox.command(D4R, line).env("NO_COLOR", "1")).ends(0, &[]).text();
        assert!(words.iter().all(|word| text.contains(word)) && !text.contains('\x1b'), "{line}");
    }
}

#[test]
fn verbose_shows_each_step() {
    Sandbox::new().denoise("@png/rgb8.png a.png -v").ends(0, &["decode: ", "encode: ", "write: ", " ms"]);
}
