//! A result on standard output, as text or as JSON.

use std::io::ErrorKind;

use super::failure::{Failure, Outcome};
use super::progress::as_text;
use crate::batch::write_standard_output;

pub trait Printed: serde::Serialize {
    fn text(&self, out: &mut String) -> std::fmt::Result;
}

#[derive(clap::Args, Debug)]
pub struct JsonArg {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl JsonArg {
    pub fn print(&self, result: &impl Printed) -> Outcome {
        let mut text = String::new();
        if self.json {
            text = serde_json::to_string(result)? + "\n";
        } else {
            result.text(&mut text)?;
            text = text.split('\n').map(as_text).collect::<Vec<_>>().join("\n");
        }
        write_to_stdout(text.as_bytes())
    }
}

pub fn write_to_stdout(bytes: &[u8]) -> Outcome {
    match write_standard_output(&[bytes]) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Failed(format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}
