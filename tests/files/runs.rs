//! What a run does to the files and the terminal around it.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::sandbox::{FAST, Sandbox};

#[test]
fn a_private_input_stays_private_and_a_replaced_file_keeps_its_mode_and_owner() {
    let sandbox = Sandbox::with_pictures(2);
    let facts = |name: &str| {
        fs::metadata(sandbox.path(name)).map(|file| (file.mode() & 0o777, file.uid(), file.gid())).unwrap()
    };
    sandbox.put("old.png", "old");
    sandbox.shell("chmod 600 in/00.png; chmod 444 in/01.png; chmod 664 old.png; chown 1234:1234 old.png");
    let old = facts("old.png");
    for line in ["denoise in out", "denoise in/01.png old.png --overwrite", "compare in/00.png page.html"] {
        sandbox.shell(&format!("umask 022; $D4R {line} {FAST}")).ends(0, &[]);
    }
    assert_eq!(["out/00.png", "page.html", "out/01.png"].map(|name| facts(name).0), [0o600, 0o600, 0o644]);
    assert!(facts("old.png") == old && sandbox.bytes("old.png") != b"old");
}

#[test]
fn times_are_preserved_on_request() {
    let (sandbox, long_ago) =
        (Sandbox::with_pictures(2), SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30));
    let set_time = |name: &str, time| File::open(sandbox.path(name)).unwrap().set_modified(time).unwrap();
    set_time("in/00.png", long_ago);
    sandbox.denoise("in out --preserve").ends(0, &[]);
    assert_eq!(fs::metadata(sandbox.path("out/00.png")).unwrap().modified().unwrap(), long_ago);
    sandbox.denoise("in out --preserve").ends(0, &["skipped 2 finished"]);
}

#[test]
fn control_characters_in_names_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a\x1b]0;title\x07\nb\u{9b}.png", "");
    let run = sandbox.denoise("in out").ends(1, &[r"a\u{1b}]0;title\u{7}\nb\u{9b}.png"]);
    assert!(!run.stderr.contains(|letter: char| letter.is_control() && letter != '\n'));
}

#[test]
fn a_closed_output_and_a_size_limit_are_errors() {
    let sandbox = Sandbox::new();
    sandbox.copy("png/rgb16.png", "a.png");
    sandbox.shell(&format!("$D4R denoise a.png - {FAST} >&-")).ends(1, &["standard output", "closed"]);
    sandbox.shell("$D4R model fast >&-").ends(1, &["standard output", "closed"]);
    sandbox
        .shell(&format!("ulimit -f 16; $D4R denoise a.png b.png {FAST}"))
        .ends(1, &["b.png: cannot write"]);
    assert_eq!(sandbox.files("."), ["a.png"]);
}

#[test]
fn threads_have_a_bound() {
    Sandbox::new()
        .denoise("@sizes/1x1.png a.png --strength 0 --threads 65535")
        .ends(0, &["warning: --threads"]);
}

#[test]
fn folders_that_link_to_each_other_are_taken_once() {
    let sandbox = Sandbox::new();
    (0..6).for_each(|folder| sandbox.copy("sizes/1x1.png", &format!("in/{folder}/a.png")));
    sandbox.shell("cd in; for a in *; do for b in *; do ln -s ../$b $a/to$b; done; done").ends(0, &[]);
    sandbox.denoise("in out --recursive").ends(0, &[]);
    assert_eq!(sandbox.files("out"), sandbox.files("in"));
}

#[test]
fn a_folder_that_cannot_be_entered_is_a_failure() {
    let sandbox = Sandbox::with_pictures(1);
    let deep = "long=$(printf %0200d 0); for level in $(seq 25); do mkdir up && mv deep up/$long && mv up deep; done";
    sandbox.shell(&format!("cd in; ln -s /nowhere/disk photos; mkdir deep; {deep}")).ends(0, &[]);
    sandbox.denoise("in out --recursive").ends(1, &["in/photos: cannot read", "too long", "2 of 3"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_whose_parent_cannot_be_searched_is_a_failure() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.copy("sizes/1x1.png", "in/shut/inner/a.png");
    let as_user = "$([ $(id -u) = 0 ] && echo setpriv --bounding-set=-dac_override,-dac_read_search)";
    let script = format!(
        "chmod 444 in/shut; {as_user} $D4R denoise in out -r {FAST}; was=$?; chmod 755 in/shut; exit $was"
    );
    sandbox.shell(&script).ends(1, &["in/shut/inner: cannot read", "1 of 2"]);
}

#[test]
fn a_name_that_a_list_may_mean_in_two_ways_is_taken_from_the_working_folder() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.copy("sizes/1x1.png", "in/in/00.png");
    let ambiguous = "in/00.png is taken for in/00.png, and not for in/in/00.png";
    for (list, expected, words) in [
        ("find in", &["00.png", "in/00.png"][..], &[ambiguous][..]),
        ("find $PWD/in", &["00.png", "in/00.png"], &[]),
        ("echo 00.png", &["00.png"], &[]),
    ] {
        sandbox
            .shell(&format!("rm -rf out; {list} | $D4R denoise in out --files-from - {FAST}"))
            .ends(0, words);
        assert_eq!(sandbox.files("out"), expected, "{list}");
    }
}

#[test]
fn a_list_saved_on_windows_works() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.copy("sizes/1x1.png", "in/sub/café.png");
    let text = format!("\u{feff}\"{}\"\r\nsub\\café.png \r\n", sandbox.path("in/00.png").display());
    let wide = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for list in [text.as_bytes().to_vec(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        sandbox.put("list", list);
        sandbox.denoise("in out --files-from list --overwrite").ends(0, &["2 pictures"]);
    }
    sandbox.put("list", b"00.png\xC2\xA0\nsub/caf\xE9.png\n");
    sandbox.denoise("in out --files-from list").ends(1, &[r#""00.png\u{a0}""#, r#"caf\xE9.png""#]);
}
