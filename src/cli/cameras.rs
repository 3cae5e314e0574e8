//! `d4r cameras`.

use super::failure::{Failure, Outcome};
use super::report::write_to_stdout;
use crate::job::raw::cameras;

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:\n  d4r cameras nikon z6\n  d4r cameras x-t5")]
pub struct Args {
    /// Parts of the make or the model; case, spaces and hyphens do not matter
    #[arg(value_name = "WORD")]
    words: Vec<String>,
}

pub fn run(args: &Args) -> Outcome {
    let plain = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let words = Vec::from_iter(args.words.iter().flat_map(|words| words.split_whitespace()).map(plain));
    let matches = |name: &String| words.iter().all(|word| plain(name).contains(word));
    let lines = String::from_iter(cameras().into_iter().filter(matches).map(|name| name + "\n"));
    if lines.is_empty() {
        return Err(Failure::Failed(format!(
            "no known camera matches {}. A DNG of any camera works: convert the files with Adobe's free DNG Converter",
            args.words.join(" ")
        )));
    }
    write_to_stdout(lines.as_bytes())
}
