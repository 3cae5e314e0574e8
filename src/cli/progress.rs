//! A progress bar on standard error, drawn only on a terminal and only once the work has proved long.

use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressState, ProgressStyle};

const STEPS: u64 = 1_000_000;
const DELAY: Duration = Duration::from_millis(500);

/// Every bar is drawn through this, so that a message can be printed above it.
static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Disappears when dropped.
pub struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {left} left  {wide_msg}")
            .map(|style| style.with_key("left", time_left));
        let bar =
            style.ok().filter(|_| !quiet).map(|style| SCREEN.add(ProgressBar::new(STEPS).with_style(style)));
        Self { bar, started: Instant::now() }
    }

    /// `share` runs from 0 to 1.
    pub fn set(&self, share: f32) {
        if let Some(bar) = self.visible() {
            bar.set_position((share * STEPS as f32) as u64);
        }
    }

    /// The text beside the bar.
    pub fn set_message(&self, message: String) {
        if let Some(bar) = self.visible() {
            bar.set_message(as_text(&message));
        }
    }

    fn visible(&self) -> Option<&ProgressBar> {
        self.bar.as_ref().filter(|_| self.started.elapsed() >= DELAY)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            SCREEN.remove(bar);
        }
    }
}

/// From the mean rate so far. The bar's own estimate starts wildly high, as it misses the first steps.
fn time_left(state: &ProgressState, out: &mut dyn std::fmt::Write) {
    let share = state.fraction();
    let _ = match Duration::try_from_secs_f32(state.elapsed().as_secs_f32() * (1.0 - share) / share) {
        Ok(left) if share >= 0.01 || state.elapsed() > 10 * DELAY => write!(out, "{:#}", HumanDuration(left)),
        _ => write!(out, "?"),
    };
}

/// Runs `print` with the bars out of the way.
pub fn above_bars<T>(print: impl FnOnce() -> T) -> T {
    SCREEN.suspend(print)
}

/// With control characters spelt out, since a file's name could otherwise give orders to the terminal.
pub fn as_text(line: &str) -> String {
    let spelt =
        |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() };
    line.chars().map(spelt).collect()
}

/// One line on standard error. Unlike `eprintln!`, it keeps clear of the bars and survives a closed pipe.
pub fn say(line: impl std::fmt::Display) {
    let line = as_text(&line.to_string()) + "\n";
    let _ = above_bars(|| std::io::stderr().write_all(line.as_bytes()));
}
