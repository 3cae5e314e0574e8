//! A temporary folder to run d4r and other programs in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

use crate::pixels::Pixels;

pub const D4R: &str = env!("CARGO_BIN_EXE_d4r");
pub const FAST: &str = "--device cpu --model fast";

pub fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(name)
}

/// A file that is easily misread or harmed, such as `pictures/geo.tif` or `raw/canon.cr2`.
pub fn fault(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults").join(name)
}

pub struct Run {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } =
            command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { status: status.code(), stdout, stderr }
    }

    /// Checks the exit status, and that standard error has each of the words.
    #[track_caller]
    pub fn ends(self, status: i32, words: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?} in: {}", self.stderr);
        self
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a folder `in` of `count` small pictures: `00.png`, `01.png` and so on.
    pub fn with_pictures(count: usize) -> Self {
        let sandbox = Self::new();
        (0..count).for_each(|index| sandbox.copy("names/twin.png", &format!("in/{index:02}.png")));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn copy(&self, input_name: &str, name: &str) {
        self.put(name, fs::read(input(input_name)).unwrap());
    }

    pub fn copy_fault(&self, fault_name: &str, name: &str) {
        self.put(name, fs::read(fault(fault_name)).unwrap());
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn pixels(&self, name: &str) -> Pixels {
        Pixels::read(&self.path(name))
    }

    /// Every file under `folder`, hidden ones too, sorted.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let root = self.path(folder);
        let entries =
            walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let name = |path: &Path| path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        let mut names: Vec<_> = entries.map(|entry| name(entry.path())).collect();
        names.sort();
        names
    }

    /// The words of `line` are the arguments; `@name` is one of the test inputs, and `%name` a [`fault`].
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        let words = line.split_whitespace().map(|word| match word.split_at_checked(1) {
            Some(("@", name)) => input(name),
            Some(("%", name)) => fault(name),
            _ => word.into(),
        });
        command.current_dir(self.0.path()).args(words);
        command
    }

    pub fn d4r(&self, line: &str) -> Run {
        Run::of(&mut self.command(D4R, line))
    }

    pub fn denoise(&self, line: &str) -> Run {
        self.d4r(&format!("denoise {line} {FAST}"))
    }

    /// Denoises with success, and reads the output, which is the second word of `line`.
    #[track_caller]
    pub fn result(&self, line: &str) -> Pixels {
        self.denoise(line).ends(0, &[]);
        self.pixels(line.split(' ').nth(1).unwrap())
    }

    /// A shell script, in which `$D4R` is the program.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.command("sh", "-c").arg(script).env("D4R", D4R))
    }

    /// Runs `tests/files/scripts/NAME.py` in this folder, with the further words of `line` as its arguments.
    #[track_caller]
    pub fn script(&self, line: &str) {
        let mut python = self.command("python3", &format!("-m tests.files.scripts.{line}"));
        Run::of(python.env("D4R", D4R).env("PYTHONPATH", env!("CARGO_MANIFEST_DIR"))).ends(0, &[]);
    }

    /// What ExifTool reads, as numbers where it can.
    pub fn tags(&self, name: &str) -> Value {
        let run = Run::of(self.command("exiftool", "-j -n -b --").arg(name));
        serde_json::from_slice::<Value>(&run.stdout).unwrap()[0].take()
    }

    /// Changes a file's tags with ExifTool.
    pub fn set_tags(&self, name: &str, assignments: &str) {
        let line = format!("-overwrite_original -n {assignments} {name}");
        Run::of(&mut self.command("exiftool", &line)).ends(0, &[]);
    }
}
