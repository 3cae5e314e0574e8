//! A newcomer's first mistakes, each answered with the command that was meant.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::failure::{Failure, Outcome};
use super::progress::as_text;
use crate::model::Task;

/// As it would be typed.
fn command<'a>(name: &str, words: impl IntoIterator<Item = &'a Path>) -> String {
    let words = Vec::from_iter(words.into_iter().map(Path::to_string_lossy));
    let quoted = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default();
    as_text(&format!("d4r {name} {quoted}"))
}

/// `d4r photo.jpg` lacks its command.
pub fn explain(mut error: clap::Error, words: &[OsString]) -> clap::Error {
    let is_path = |word: &String| Path::new(word).exists() || Path::new(word).extension().is_some();
    if error.kind() == ErrorKind::InvalidSubcommand
        && matches!(error.get(ContextKind::InvalidSubcommand), Some(ContextValue::String(word)) if is_path(word))
    {
        let tip = format!("name a command first: {}", command("denoise", words[1..].iter().map(Path::new)));
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// `d4r upscale photo.jpg 2` would write a picture named 2.
pub fn check_last_path(paths: &[PathBuf], task: Task) -> Outcome {
    let Some((last, inputs @ [_, ..])) = paths.split_last() else { return Ok(()) };
    let word = last.to_string_lossy().to_lowercase();
    let is_number =
        |text: &str| text.starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_ok();
    let factor = word.trim_matches('x');
    let (option, value) = match task {
        // A folder of results may well be named for its year.
        _ if last.is_dir() || inputs[0].is_dir() && word.len() > 3 && is_number(&word) => return Ok(()),
        Task::Upscale if is_number(factor) && factor.parse().is_ok_and(|factor: f64| factor < 100.0) => {
            ("--scale", factor)
        }
        Task::Upscale
            if word.split_once('x').is_some_and(|(width, height)| is_number(width) && is_number(height)) =>
        {
            ("--size", &*word)
        }
        Task::Denoise if is_number(&word) && !inputs[0].is_dir() => ("--sigma", &*word),
        Task::Deblur if is_number(&word) && !inputs[0].is_dir() => ("--blur", &*word),
        _ => return Ok(()),
    };
    let meant =
        command(task.name(), inputs.iter().map(PathBuf::as_path).chain([option, value].map(Path::new)));
    let last = last.display();
    Err(Failure::Usage(format!(
        "{last} is no name for a result: did you mean {meant}? (-o {last} writes to it)"
    )))
}
