//! Runs ffmpeg and ffprobe, and leaves neither behind.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::PictureError;

/// Each holds its own data. A playlist, which could open any file or address, is not among them.
const DEMUXERS: &str = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,nut,yuv4mpegpipe";
/// The first say the cause.
const MOST_COMPLAINTS: usize = 3;

static RUNNING: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stop(child: &Mutex<Child>) {
    let mut child = lock(child);
    let _ = child.kill().and_then(|()| child.wait());
}

/// For a process that is about to die. No other starts while the result lives.
pub fn stop_all() -> impl Sized {
    let running = lock(&RUNNING);
    running.iter().filter_map(Weak::upgrade).for_each(|child| stop(&child));
    running
}

/// A command line. A file's name only ever goes in through [`input`](Self::input) or [`output`](Self::output).
pub struct Line(Command);

impl Line {
    pub fn new(program: &str) -> Self {
        let mut command = Command::new(program);
        command.args(["-hide_banner", "-v", "error"]).env_remove("FFREPORT").env("AV_LOG_FORCE_NOCOLOR", "1");
        Self(command)
    }

    /// Words with spaces between them, none of which is the user's.
    pub fn add(&mut self, words: impl AsRef<str>) -> &mut Self {
        self.0.args(words.as_ref().split_whitespace());
        self
    }

    pub fn input(&mut self, path: &Path) -> &mut Self {
        self.add(format!("-protocol_whitelist file -format_whitelist {DEMUXERS} -i")).output(path)
    }

    /// The prefix keeps a name with `-` or `:` a name.
    pub fn output(&mut self, path: &Path) -> &mut Self {
        self.0.arg(OsString::from_iter(["file:".as_ref(), path.as_os_str()]));
        self
    }

    /// `take` sees each line of standard error first, and says whether that was no complaint.
    pub fn start(
        &mut self,
        mut take: impl FnMut(&str) -> bool + Send + 'static,
    ) -> Result<Running, PictureError> {
        let mut running = lock(&RUNNING);
        let spawned = self.0.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| match error.kind() {
            ErrorKind::NotFound => PictureError::NoFfmpeg,
            _ => PictureError::Video(format!("ffmpeg does not start: {error}")),
        })?;
        let errors = BufReader::new(child.stderr.take().expect("it is piped"));
        let complaints = std::thread::spawn(move || {
            let mut complaints = Vec::new();
            for line in errors.split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                // Without the address that ffmpeg puts before it.
                let complaint =
                    line.split_once("] ").filter(|_| line.starts_with('[')).map_or(&*line, |parts| parts.1);
                if !take(&line) && !complaint.trim().is_empty() && complaints.len() < MOST_COMPLAINTS {
                    complaints.push(complaint.trim().trim_end_matches('.').to_owned());
                }
            }
            complaints.join("; ")
        });
        let (input, output, child) = (child.stdin.take(), child.stdout.take(), Arc::new(Mutex::new(child)));
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&child));
        Ok(Running { input, output, child, complaints: Some(complaints) })
    }

    /// What it prints.
    pub fn run(&mut self) -> Result<Vec<u8>, PictureError> {
        let (mut running, mut printed) = (self.start(|_| false)?, Vec::new());
        std::io::copy(running.output.as_mut().expect("it is piped"), &mut printed)?;
        running.finish().map(|_| printed)
    }
}

/// It is killed when dropped.
pub struct Running {
    pub input: Option<ChildStdin>,
    pub output: Option<ChildStdout>,
    child: Arc<Mutex<Child>>,
    complaints: Option<JoinHandle<String>>,
}

impl Running {
    /// Ends its input and waits for it. Gives the complaints that did not make it fail.
    pub fn finish(&mut self) -> Result<String, PictureError> {
        self.input = None;
        let complaints = self.complaints.take().and_then(|thread| thread.join().ok()).unwrap_or_default();
        // A blocking wait would keep `stop_all` out.
        let status = loop {
            let ended = lock(&self.child).try_wait()?;
            match ended {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        match status.success() {
            true => Ok(complaints),
            false if complaints.is_empty() => Err(PictureError::Video(format!("ffmpeg failed ({status})"))),
            false => Err(PictureError::Video(format!("ffmpeg failed: {complaints}"))),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        stop(&self.child);
    }
}
