//! What `d4r denoise` prints while it works, and at the end.

use std::io::ErrorKind;
use std::time::Instant;

use serde::Serialize;

use super::levels::{levels_line, rounded, to_digits};
use crate::batch::{Done, Event, Job, Listing, Place, write_standard_output};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::progress::{Progress, above_bars, say};
use crate::model::Task;
use crate::picture::{FileError, has_raw_extension};
use crate::{Error, Settings};

/// One line of `--json`.
#[derive(Default, Serialize)]
struct Line {
    input: String,
    output: String,
    status: &'static str,
    task: &'static str,
    width: Option<usize>,
    height: Option<usize>,
    /// Only for a stack or a video.
    #[serde(skip_serializing_if = "Option::is_none")]
    frames: Option<usize>,
    device: Option<String>,
    seconds: Option<f64>,
    noise: Option<f64>,
    removed: Option<f64>,
    warnings: Vec<String>,
    error: Option<String>,
}

pub struct Report<'a> {
    listing: &'a Listing,
    settings: &'a Settings,
    is_folder_run: bool,
    json: bool,
    quiet: bool,
    bar: Progress,
    started: Instant,
    /// In pictures, parts of them included.
    progress: f64,
    done: usize,
    nearly_unchanged: usize,
    pixels: usize,
    failures: Vec<FileError>,
    print_error: Option<std::io::Error>,
}

impl<'a> Report<'a> {
    pub fn new(
        listing: &'a Listing,
        settings: &'a Settings,
        is_folder_run: bool,
        json: bool,
        quiet: bool,
    ) -> Self {
        let mut report = Self {
            listing,
            settings,
            is_folder_run,
            json,
            quiet,
            bar: Progress::new(quiet),
            started: Instant::now(),
            progress: 0.0,
            done: 0,
            nearly_unchanged: 0,
            pixels: 0,
            failures: Vec::new(),
            print_error: None,
        };
        for (job, is_outdated) in &listing.finished {
            let outdated = || {
                format!("skipped, although its output {} is older; --overwrite redoes it", job.output.name())
            };
            let warnings = Vec::from_iter(is_outdated.then(outdated));
            warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", job.input.name()));
            report.print(job, Line { status: "skipped", warnings, ..Line::default() });
        }
        listing.refused.iter().for_each(|(job, error)| report.fail(job, error.clone()));
        report
    }

    pub fn observe(&mut self, event: Event) {
        match event {
            Event::Advanced(share) => self.progress += f64::from(share),
            Event::Finished(job, result) => match *result {
                Ok(done) => self.succeed(&job, done),
                Err(error) => self.fail(&job, error),
            },
        }
        let total = self.listing.jobs.len();
        self.bar.set((self.progress / total as f64) as f32);
        if self.is_folder_run {
            self.bar.set_message(match self.failures.len() {
                0 => format!("{} of {total} done", self.done),
                failed => format!("{} of {total} done, {failed} failed", self.done),
            });
        }
    }

    fn succeed(&mut self, job: &Job, Done { summary, device, time }: Done) {
        let [width, height] = summary.size;
        self.done += 1;
        self.pixels += width * height * summary.frames;
        for warning in &summary.warnings {
            tracing::warn!("{}: {warning}", job.input.name());
        }
        self.nearly_unchanged += usize::from(summary.needs_advice(self.settings));
        if !self.is_folder_run && !self.quiet {
            say(levels_line(&summary, self.settings));
        }
        let line = Line {
            status: "done",
            task: self.task(summary.is_mosaic),
            width: Some(width),
            height: Some(height),
            frames: Some(summary.frames).filter(|frames| *frames > 1),
            device: device.map(|device| device.to_string()),
            seconds: Some(time.as_millis() as f64 / 1e3),
            noise: Some(rounded(summary.noise)),
            removed: Some(rounded(summary.removed)),
            warnings: summary.warnings,
            ..Line::default()
        };
        self.print(job, line);
    }

    fn task(&self, is_mosaic: bool) -> &'static str {
        if is_mosaic && self.settings.upscale.is_none() { Task::Raw } else { self.settings.task() }.name()
    }

    fn fail(&mut self, job: &Job, error: FileError) {
        self.print(job, Line { status: "failed", error: Some(error.cause.clone()), ..Line::default() });
        self.failures.push(error);
    }

    /// A reader that has gone is no reason to stop the work.
    fn print(&mut self, job: &Job, line: Line) {
        if !self.json {
            return;
        }
        let name = |place: &Place| place.path().map_or("-".into(), |_| place.name());
        let line = Line {
            input: name(&job.input),
            output: name(&job.output),
            // A file that was not read is known only by its name.
            task: if line.task.is_empty() {
                self.task(job.input.path().is_some_and(has_raw_extension))
            } else {
                line.task
            },
            ..line
        };
        let text = serde_json::to_string(&line).unwrap_or_default() + "\n";
        let written = above_bars(|| write_standard_output(&[text]));
        self.print_error =
            written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe).or(self.print_error.take());
    }

    pub fn finish(mut self, ran: Result<(), Error>) -> Outcome {
        self.bar = Progress::new(true);
        if self.is_folder_run {
            if !self.quiet && ran.is_ok() {
                self.summarise();
            }
            self.failures.sort_by(|one, other| one.name.cmp(&other.name));
            self.failures.iter().for_each(|failure| say(format_args!("error: {failure}")));
        }
        ran?;
        let total = self.listing.jobs.len() + self.listing.finished.len() + self.listing.refused.len();
        match (self.failures.first(), self.print_error) {
            (Some(_), _) if self.is_folder_run => {
                Err(Failure::Failed(format!("{} of {} failed", self.failures.len(), count(total, "picture"))))
            }
            (Some(failure), _) => Err(failure.clone().into()),
            (None, Some(error)) => {
                Err(Place::StandardOutput.error(format_args!("cannot write: {error}")).into())
            }
            (None, None) => Ok(()),
        }
    }

    fn summarise(&self) {
        let Listing { jobs, finished, refused, side_files, subfolders } = self.listing;
        let seconds = self.started.elapsed().as_secs_f64();
        if self.done > 0 {
            let rate = to_digits((self.pixels as f64 / 1e6 / seconds) as f32, 3);
            let (verb, pictures) = (participle(self.settings), count(self.done, "picture"));
            say(format_args!("{verb} {pictures} in {seconds:.1} s ({rate} MP/s)"));
        } else if jobs.is_empty() && finished.is_empty() && refused.is_empty() {
            say("found no pictures");
        }
        if self.nearly_unchanged > 0 {
            let pictures = count(self.nearly_unchanged, "picture");
            say(format_args!("left {pictures} nearly unchanged; --sigma removes more"));
        }
        for (number, thing, reason) in [
            (finished.len(), "finished picture", "; --overwrite redoes them"),
            (*side_files, "side file", ""),
            (*subfolders, "subfolder", "; --recursive takes them"),
        ] {
            if number > 0 {
                say(format_args!("skipped {}{reason}", count(number, thing)));
            }
        }
    }
}

pub fn participle(settings: &Settings) -> &'static str {
    if settings.upscale.is_some() { "upscaled" } else { "denoised" }
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
