//! What `d4r denoise` prints while it works, and at the end.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::time::Instant;

use serde::Serialize;

use super::Args;
use super::levels::{levels_line, rounded, to_digits};
use super::paths::Paths;
use crate::batch::{Done, Ending, Entry, Event, Listing, Place, write_standard_output};
use crate::cli::failure::{Failure, Outcome, kept, with_flags};
use crate::cli::progress::{Progress, above_bars, say};
use crate::cli::shared_args::warn_if_borrowing;
use crate::job::Request;
use crate::model::Task;
use crate::output::Kept;
use crate::picture::{FileError, has_raw_extension};
use crate::pipeline::Recipe;
use crate::{Error, Look, Model};

/// One line of `--json`.
#[derive(Default, Serialize)]
struct Line {
    input: String,
    output: String,
    status: &'static str,
    task: &'static str,
    /// Only for an upscale.
    #[serde(skip_serializing_if = "Option::is_none")]
    look: Option<&'static str>,
    /// Only for deblurring.
    #[serde(skip_serializing_if = "Option::is_none")]
    blur: Option<usize>,
    width: Option<usize>,
    height: Option<usize>,
    /// Only for a stack or a video.
    #[serde(skip_serializing_if = "Option::is_none")]
    frames: Option<usize>,
    /// Only for those, too.
    #[serde(skip_serializing_if = "Option::is_none")]
    neighbours: Option<bool>,
    device: Option<String>,
    seconds: Option<f64>,
    noise: Option<f64>,
    removed: Option<f64>,
    warnings: Vec<String>,
    error: Option<String>,
}

pub struct Report<'a> {
    listing: &'a Listing,
    request: Request,
    /// Until it has been said that this tier borrows another's model.
    model: Option<&'a Model>,
    is_folder_run: bool,
    /// Whether each picture was asked for so plainly that leaving it undone is a failure.
    insists: bool,
    /// Whether the user has named each file, and not only their folder.
    are_named: bool,
    json: bool,
    quiet: bool,
    bar: Progress,
    started: Instant,
    /// In pictures, parts of them included.
    progress: f64,
    /// Of all stacks and videos.
    frames: usize,
    done: usize,
    up_to_date: usize,
    kept: usize,
    nearly_unchanged: usize,
    looks: BTreeSet<&'static str>,
    pixels: usize,
    failures: Vec<FileError>,
    print_error: Option<std::io::Error>,
}

impl<'a> Report<'a> {
    pub fn new(listing: &'a Listing, recipe: &'a Recipe, paths: Paths, args: &Args) -> Self {
        let Args { json, quiet, .. } = *args;
        let mut report = Self {
            listing,
            request: recipe.request,
            model: Some(&recipe.model),
            is_folder_run: paths.fills_folder(),
            are_named: !matches!(paths, Paths::Folder { .. }),
            insists: args.encoding.overwrite.overwrite || matches!(paths, Paths::Files { .. }),
            json,
            quiet,
            bar: Progress::new(quiet),
            started: Instant::now(),
            progress: 0.0,
            frames: 0,
            done: 0,
            up_to_date: 0,
            kept: 0,
            nearly_unchanged: 0,
            looks: BTreeSet::new(),
            pixels: 0,
            failures: Vec::new(),
            print_error: None,
        };
        listing.refused.iter().for_each(|(entry, error)| report.fail(entry, error.clone()));
        report
    }

    pub fn observe(&mut self, event: Event) {
        match event {
            Event::Advanced { share, frames } => {
                self.progress += f64::from(share);
                self.frames = self.frames.max(frames);
            }
            Event::Finished(entry, Ending::Done(done)) => self.succeed(&entry, *done),
            Event::Finished(entry, Ending::UpToDate) => {
                self.up_to_date += 1;
                self.print(&entry, Line { status: "skipped", ..Line::default() });
            }
            Event::Finished(entry, Ending::Kept(reason)) => self.keep(&entry, reason),
            Event::Finished(entry, Ending::Left(error)) if !self.are_named => {
                let warning = format!("skipped: {}", error.cause);
                tracing::warn!("{}: {warning}", entry.input.name());
                self.print(&entry, Line { status: "skipped", warnings: vec![warning], ..Line::default() });
            }
            Event::Finished(entry, Ending::Failed(error) | Ending::Left(error)) => self.fail(&entry, error),
        }
        let total = self.listing.entries.len();
        self.bar.set((self.progress / total as f64) as f32);
        let (done, failed) = (self.done + self.up_to_date, self.failures.len());
        let counts = [
            self.is_folder_run.then(|| format!("{done} of {total} done")),
            (self.is_folder_run && failed > 0).then(|| format!("{failed} failed")),
            (self.frames > 1).then(|| format!("{} frames", self.frames)),
        ];
        self.bar.set_message(Vec::from_iter(counts.into_iter().flatten()).join(", "));
    }

    fn keep(&mut self, entry: &Entry, reason: Kept) {
        let cause = kept(entry.output.path().expect("a folder run writes files"), reason);
        if self.insists || reason == Kept::Input {
            return self.fail(entry, entry.input.error(format_args!("not written to {cause}")));
        }
        let warning = format!("skipped, to keep {cause}");
        tracing::warn!("{}: {warning}", entry.input.name());
        self.kept += 1;
        self.print(entry, Line { status: "skipped", warnings: vec![warning], ..Line::default() });
    }

    fn succeed(&mut self, entry: &Entry, Done { mut summary, device, time }: Done) {
        let [width, height] = summary.size;
        self.done += 1;
        self.model.take_if(|model| warn_if_borrowing(model, summary.purpose()));
        self.looks.extend(summary.look.map(Look::name));
        self.pixels += width * height * summary.frames;
        for warning in &mut summary.warnings {
            *warning = with_flags(warning);
            tracing::warn!("{}: {warning}", entry.input.name());
        }
        self.nearly_unchanged += usize::from(summary.stronger_sigma.is_some());
        if !self.is_folder_run && !self.quiet {
            say(levels_line(&summary));
        }
        let line = Line {
            status: "done",
            task: summary.task.name(),
            look: summary.look.map(Look::name),
            blur: summary.blur,
            width: Some(width),
            height: Some(height),
            frames: Some(summary.frames).filter(|frames| *frames > 1),
            neighbours: Some(summary.neighbours).filter(|_| summary.frames > 1),
            device: device.map(|device| device.to_string()),
            seconds: Some(time.as_millis() as f64 / 1e3),
            noise: Some(rounded(summary.noise)),
            removed: Some(rounded(summary.removed)),
            warnings: summary.warnings,
            ..Line::default()
        };
        self.print(entry, line);
    }

    fn task(&self, is_raw: bool) -> Task {
        if is_raw && self.request.on_raw_file().1.is_none() { Task::Raw } else { self.request.job.task() }
    }

    fn fail(&mut self, entry: &Entry, mut error: FileError) {
        error.cause = with_flags(&error.cause);
        self.print(entry, Line { status: "failed", error: Some(error.cause.clone()), ..Line::default() });
        self.failures.push(error);
    }

    /// A reader that has gone is no reason to stop the work.
    fn print(&mut self, entry: &Entry, line: Line) {
        if !self.json {
            return;
        }
        let name = |place: &Place| place.path().map_or("-".into(), |_| place.name());
        let line = Line {
            input: name(&entry.input),
            output: name(&entry.output),
            // A file that was not read is known only by its name.
            task: if line.task.is_empty() {
                self.task(entry.input.path().is_some_and(has_raw_extension)).name()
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
            if self.listing.inputs.is_empty() {
                tracing::warn!("found no pictures");
            }
            if !self.quiet && ran.is_ok() {
                self.summarise();
            }
            self.failures.sort_by(|one, other| one.name.cmp(&other.name));
            self.failures.iter().for_each(|failure| say(format_args!("error: {failure}")));
        }
        ran?;
        let total = self.listing.entries.len() + self.listing.refused.len();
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
        let Listing { side_files, subfolders, .. } = self.listing;
        let seconds = self.started.elapsed().as_secs_f64();
        if self.done > 0 {
            let rate = to_digits((self.pixels as f64 / 1e6 / seconds) as f32, 3);
            let (verb, pictures) = (self.request.job.task().participle(), count(self.done, "picture"));
            let looks = Vec::from_iter(self.looks.iter().map(|look| format!(", {look} look"))).concat();
            say(format_args!("{verb} {pictures} in {seconds:.1} s ({rate} MP/s){looks}"));
        }
        if self.nearly_unchanged > 0 {
            let pictures = count(self.nearly_unchanged, "picture");
            say(format_args!("left {pictures} nearly unchanged; --sigma removes more"));
        }
        for (number, thing, reason) in [
            (self.up_to_date, "finished picture", "; --overwrite redoes them"),
            (self.kept, "picture", " whose output would replace another file"),
            (*side_files, "side file", ""),
            (*subfolders, "subfolder", "; --recursive takes them"),
        ] {
            if number > 0 {
                say(format_args!("skipped {}{reason}", count(number, thing)));
            }
        }
    }
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}
