//! From the paths on the command line to entries: `IN`, `IN OUT`, `IN... FOLDER` and `FOLDER FOLDER`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf, is_separator};

use super::shared::{in_place, single_entry};
use super::{Args, FolderArgs};
use crate::FileOptions;
use crate::batch::{Listing, Place, Selection, output_name};
use crate::cli::failure::Failure;
use crate::output::Kind;

#[derive(Clone, Copy)]
pub enum Paths<'a> {
    /// The result goes beside it.
    Alone(&'a Path),
    File {
        input: &'a Path,
        output: &'a Path,
    },
    Files {
        inputs: &'a [PathBuf],
        output: &'a Path,
    },
    Folder {
        input: &'a Path,
        output: &'a Path,
    },
}

fn usage<T>(message: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Usage(message.into()))
}

fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn is_folder(path: &Path) -> bool {
    !is_stream(path) && path.is_dir()
}

impl<'a> Paths<'a> {
    /// A shell's `*.jpg` may have matched the last of many paths, so that one has to be plainly a folder.
    pub fn of(paths: &'a [PathBuf]) -> Result<Self, Failure> {
        let (output, inputs) = paths.split_last().expect("the parser asks for a path");
        let names_folder = is_folder(output) || output.to_string_lossy().ends_with(is_separator);
        match inputs {
            [] if is_stream(output) => usage("standard input needs an OUT: a file, or - for standard output"),
            [] if is_folder(output) => {
                usage(format!("{} is a folder: name another for the results", output.display()))
            }
            [] => Ok(Self::Alone(output)),
            [input] if is_folder(input) => Ok(Self::Folder { input, output }),
            [input] if !names_folder => Ok(Self::File { input, output }),
            _ if !names_folder => usage(format!(
                "{} is not a folder: end several files with a folder for the results, such as out/",
                output.display()
            )),
            _ if inputs.iter().any(|input| is_stream(input)) => {
                usage("standard input has no name to take into a folder: name the output file")
            }
            _ => Ok(Self::Files { inputs, output }),
        }
    }

    pub fn fills_folder(self) -> bool {
        matches!(self, Self::Files { .. } | Self::Folder { .. })
    }

    /// The output, where the user has named one file.
    pub fn named_file(self) -> Option<&'a Path> {
        if let Self::File { output, .. } = self { Some(output) } else { None }
    }

    /// `infix` goes into the name of a result that lies beside its input.
    pub fn list(self, args: &Args, options: &FileOptions, infix: &str) -> Result<Listing, Failure> {
        let FolderArgs { recursive, ref files_from, shard } = args.folder;
        if !matches!(self, Self::Folder { .. }) && (recursive || files_from.is_some()) {
            return usage("--recursive and --files-from need a folder as IN");
        }
        if !self.fills_folder() && shard.is_some() {
            return usage("--shard needs a folder as IN, or several files");
        }
        let (input, named, output) = match self {
            Self::Alone(input) => return list_alone(input, args, options, infix),
            Self::File { input, output } => return list_file(input, output, args, options),
            Self::Files { inputs, output } => (Path::new(""), Some(inputs), output),
            Self::Folder { input, output } => (input, None, output),
        };
        // With its slash, a file's name does not exist.
        if is_stream(output) || output.components().as_path().exists() && !output.is_dir() {
            return usage(format!("{} is not a folder, and the results need one", output.display()));
        }
        if same_file::is_same_file(input, output).unwrap_or(false) {
            return Err(in_place(output));
        }
        let read = |place: Place| place.read().map_err(|cause| place.error(cause));
        let list =
            files_from.as_ref().map(|path| read(Place::new(path, Place::StandardInput))).transpose()?;
        let (list, format) = (list.as_deref(), options.format);
        Ok(Selection { input, output, recursive, list, named, shard, format }.list()?)
    }
}

fn list_alone(input: &Path, args: &Args, options: &FileOptions, infix: &str) -> Result<Listing, Failure> {
    let name = output_name(input, input, options.format);
    let output = match name.extension() {
        Some(extension) => name.with_extension(format!("{infix}.{}", extension.display())),
        None => name.with_extension(infix),
    };
    let entry = single_entry(input, &output)?;
    // The user has not named it, so that is no wrong usage.
    let checked = args.encoding.overwrite.check(Kind::Picture, &[input], &output);
    checked.map_err(|(Failure::Usage(message) | Failure::Failed(message))| Failure::Failed(message))?;
    Ok(Listing { entries: vec![entry], ..Listing::default() })
}

fn list_file(input: &Path, output: &Path, args: &Args, options: &FileOptions) -> Result<Listing, Failure> {
    let entry = single_entry(input, output)?;
    options.check(entry.output.path()).map_err(crate::cli::failure::usage)?;
    let check = |output| args.encoding.overwrite.check(Kind::Picture, entry.input.path().as_slice(), output);
    entry.output.path().map(check).transpose()?;
    match entry.output.path() {
        None if args.json => usage("--json and the picture cannot both go to standard output"),
        None if std::io::stdout().is_terminal() => usage("standard output is a terminal: redirect it"),
        _ => Ok(Listing { entries: vec![entry], ..Listing::default() }),
    }
}
