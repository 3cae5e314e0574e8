//! Runs that are stopped, killed or out of disk space leave no partial picture, and resume.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use crate::sandbox::{D4R, FAST, Sandbox};
use crate::signals::heeding_signals;

fn hidden(sandbox: &Sandbox) -> Vec<String> {
    sandbox.files("out").into_iter().filter(|name| name.starts_with('.')).collect()
}

fn assert_whole_pictures(sandbox: &Sandbox) {
    for name in sandbox.files("out").iter().filter(|name| !name.starts_with('.')) {
        assert_eq!(sandbox.pixels(&format!("out/{name}")).size, sandbox.pixels(&format!("in/{name}")).size);
    }
}

fn assert_resumes(sandbox: &Sandbox) {
    assert_whole_pictures(sandbox);
    assert!(sandbox.files("out") != sandbox.files("in"), "the run was not interrupted");
    sandbox.denoise("in out").ends(0, &["finished picture"]);
    assert_eq!(sandbox.files("out"), sandbox.files("in"));
    assert_whole_pictures(sandbox);
}

/// Sends a signal once the first picture is out, and gives the one that the run died of.
fn interrupt(sandbox: &Sandbox, signal: &str) -> Option<i32> {
    let command = sandbox.command(D4R, &format!("denoise in out {FAST} --threads 1"));
    let mut child = heeding_signals(command).stderr(Stdio::null()).spawn().unwrap();
    while sandbox.files("out").len() == hidden(sandbox).len() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    sandbox.shell(&format!("kill -{signal} {}", child.id())).ends(0, &[]);
    child.wait().unwrap().signal()
}

#[test]
fn a_killed_run_resumes() {
    let sandbox = Sandbox::with_pictures(200);
    assert_eq!(interrupt(&sandbox, "KILL"), Some(9));
    assert_resumes(&sandbox);
}

#[test]
fn a_stop_leaves_only_pictures_and_is_died_of() {
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let sandbox = Sandbox::with_pictures(200);
        assert_eq!(interrupt(&sandbox, name), Some(number));
        assert!(hidden(&sandbox).is_empty());
        assert_resumes(&sandbox);
    }
}

/// Two small pictures, and `02.png`, whose output is over 20 KB.
fn with_large_picture() -> Sandbox {
    let sandbox = Sandbox::with_pictures(2);
    sandbox.copy("png/rgb16.png", "in/02.png");
    sandbox
}

#[test]
fn leftovers_are_cleared_by_their_own_shard_and_not_while_in_use() {
    let sandbox = with_large_picture();
    std::fs::create_dir(sandbox.path("out")).unwrap();
    // A stream's output stays unfinished for as long as its pipe is open.
    let mut child =
        sandbox.command(D4R, &format!("denoise - out/02.png {FAST}")).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(&sandbox.bytes("in/00.png")).unwrap();
    while hidden(&sandbox).is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let leftovers = sandbox.files("out");
    assert!(leftovers.len() == 1 && leftovers == hidden(&sandbox), "{leftovers:?}");

    sandbox.denoise("in out --shard 1/3").ends(0, &[]);
    assert_eq!(hidden(&sandbox), leftovers);

    sandbox.copy("png/rgb16.png", "out/02.png");
    let writer = std::fs::File::open(sandbox.path(&format!("out/{}", leftovers[0]))).unwrap();
    writer.lock().unwrap();
    sandbox.denoise("in out").ends(0, &[]);
    assert_eq!(hidden(&sandbox), leftovers);

    writer.unlock().unwrap();
    sandbox.denoise("in out --shard 3/3").ends(0, &[]);
    assert_eq!(sandbox.files("out"), sandbox.files("in"));
}

#[test]
fn a_failed_write_keeps_the_old_output() {
    let sandbox = with_large_picture();
    sandbox.put("out/02.png", "old");
    let run = sandbox.shell(&format!("ulimit -f 16; $D4R denoise in out --overwrite {FAST}"));
    run.ends(1, &["02.png: cannot write", "1 of 3 pictures failed"]);
    assert_eq!((sandbox.files("out"), sandbox.bytes("out/02.png")), (sandbox.files("in"), b"old".to_vec()));
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_full_disk_is_reported_and_a_rerun_resumes() {
    let sandbox = Sandbox::with_pictures(12);
    let script = format!("$D4R denoise in disk {FAST}; status=$?; cp -r disk out; exit $status");
    sandbox
        .shell(&format!(
            "mkdir disk && unshare -rm sh -c 'mount -t tmpfs -o size=32k tmpfs disk && {script}'"
        ))
        .ends(1, &["No space left", "pictures failed"]);
    assert!(hidden(&sandbox).is_empty());
    assert_resumes(&sandbox);
}
