//! Turns a folder, or several files, into jobs: finds the pictures, names their outputs, and leaves out finished work.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use walkdir::WalkDir;

use super::{Job, Place};
use crate::picture::atomic::{is_partial_name, partial_path, remove_if_abandoned};
use crate::picture::{FileError, Format, has_raw_extension, has_unsupported_extension, is_picture_file};

/// Every `count`th picture in the order of their names. Parses from `K/N`, where K counts from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(number, count)| (number.parse::<usize>(), count.parse())) {
            Some((Ok(number), Ok(count))) if (1..=count).contains(&number) => {
                Ok(Self { index: number - 1, count })
            }
            _ => Err("expected K/N with K from 1 to N, such as 2/8"),
        }
    }
}

pub struct Selection<'a> {
    pub input: &'a Path,
    pub output: &'a Path,
    pub recursive: bool,
    pub overwrite: bool,
    /// Names on lines of their own or ended by zero bytes, in place of the folder's contents.
    pub list: Option<&'a [u8]>,
    /// Files from anywhere, in place of a folder: `input` is then empty.
    pub named: Option<&'a [PathBuf]>,
    pub shard: Option<Shard>,
    pub format: Option<Format>,
}

#[derive(Default)]
pub struct Listing {
    pub jobs: Vec<Job>,
    /// Those whose outputs exist.
    pub finished: Vec<Job>,
    pub refused: Vec<(Job, FileError)>,
    pub side_files: usize,
    /// Those that were not entered for want of `recursive`.
    pub subfolders: usize,
}

/// Why a picture is not taken.
#[derive(Clone, Debug, thiserror::Error)]
enum Refusal {
    #[error("cannot read: {0}")]
    Unreadable(String),
    #[error("no such file in {}", .0.display())]
    NotInFolder(PathBuf),
    #[error("a folder among several inputs is not entered: give it alone")]
    FolderAmongFiles,
    #[error("name clash: {} would also be written to {}", rival.display(), target.display())]
    Clash { rival: PathBuf, target: PathBuf },
    #[error("its output {} is among the inputs", .0.display())]
    OverwritesInput(PathBuf),
}

/// Paths from the input folder, each with what is wrong with it.
type Found = BTreeMap<PathBuf, Option<Refusal>>;

impl Selection<'_> {
    /// Also makes the output folder, and clears from it what an earlier run of these jobs left half written.
    pub fn list(&self) -> Result<Listing, FileError> {
        let _span = tracing::info_span!("list folder").entered();
        let resolve = |path| fs::canonicalize(path).map_err(|error| FileError::new(path, error));
        let input = if self.named.is_some() { PathBuf::new() } else { resolve(self.input)? };
        fs::create_dir_all(self.output)
            .map_err(|error| FileError::new(self.output, format_args!("cannot make the folder: {error}")))?;
        let output = resolve(self.output)?;

        let mut listing = Listing::default();
        let mut found = match (self.named, self.list) {
            (Some(named), _) => Self::check_named(named, &output),
            (None, Some(list)) => self.read_list(list, &input),
            (None, None) => self.walk(&input, &output, &mut listing.subfolders),
        };
        let all = found.len();
        found.retain(|name, fault| fault.is_some() || is_picture_file(&self.input.join(name)));
        listing.side_files = all - found.len();

        // Clashes are found before the shards part, so that all shards agree on them.
        let mut claims = HashMap::<OsString, Vec<&Path>>::new();
        for name in found.keys() {
            claims.entry(clash_key(&self.output_name(name))).or_default().push(name);
        }
        let inputs: HashSet<_> =
            found.keys().filter_map(|name| fs::canonicalize(input.join(name)).ok()).collect();
        let is_input =
            |path: &Path| inputs.contains(path) || input.starts_with(&output) && path.starts_with(&input);

        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 0, count: 1 });
        let mut targets = Vec::new();
        for (name, fault) in found.iter().skip(index).step_by(count) {
            let output_name = self.output_name(name);
            let target = self.output.join(&output_name);
            let job = Job { input: Place::File(self.input.join(name)), output: Place::File(target.clone()) };
            let rival = claims[&clash_key(&output_name)].iter().find(|other| **other != name);
            let clash =
                rival.map(|rival| Refusal::Clash { rival: self.input.join(rival), target: target.clone() });
            let overwrites_input = is_input(&fs::canonicalize(&target).unwrap_or(output.join(&output_name)));
            let fault = fault
                .clone()
                .or(clash)
                .or(overwrites_input.then(|| Refusal::OverwritesInput(target.clone())));
            let is_finished = fs::metadata(&target).is_ok_and(|file| file.is_file() && file.len() > 0);
            match fault {
                Some(cause) => listing.refused.push((job.clone(), job.input.error(cause))),
                None if is_finished && !self.overwrite => listing.finished.push(job),
                None => listing.jobs.push(job),
            }
            targets.push(target);
        }
        self.clear_leftovers(&targets);
        Ok(listing)
    }

    /// `input` and `output` are the two folders with links resolved.
    fn walk(&self, input: &Path, output: &Path, subfolders: &mut usize) -> Found {
        let depth = if self.recursive { usize::MAX } else { 1 };
        let may_enter = |folder: &walkdir::DirEntry| {
            // Synology keeps its thumbnails in @eaDir.
            let hidden =
                folder.file_name().as_encoded_bytes().starts_with(b".") || folder.file_name() == "@eaDir";
            let in_output = |real: &Path| {
                real.starts_with(output) && !(input.starts_with(output) && real.starts_with(input))
            };
            !hidden
                && fs::canonicalize(folder.path())
                    .is_ok_and(|real| !input.starts_with(&real) && !in_output(&real))
        };
        let walk = WalkDir::new(self.input).min_depth(1).max_depth(depth).follow_links(true).into_iter();
        let name = |path: &Path| path.strip_prefix(self.input).unwrap_or(path).to_owned();
        let mut found = Found::new();
        for entry in walk.filter_entry(|entry| !entry.file_type().is_dir() || may_enter(entry)) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => drop(found.insert(name(entry.path()), None)),
                Ok(entry) => *subfolders += usize::from(entry.file_type().is_dir() && !self.recursive),
                // What is not an I/O error is a loop of links, whose pictures have been seen.
                Err(error) => {
                    let path = error.path().unwrap_or(self.input);
                    if let Some(cause) = error.io_error() {
                        found.insert(
                            name(path),
                            path.is_dir().then(|| Refusal::Unreadable(cause.to_string())),
                        );
                    }
                }
            }
        }
        found
    }

    /// A name is taken from the input folder, or else from the working folder, as `find` prints it.
    fn read_list(&self, list: &[u8], input: &Path) -> Found {
        let separator = if list.contains(&0) { 0 } else { b'\n' };
        let lines =
            list.split(|byte| *byte == separator).map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let within = |path: &Path| {
            let inside =
                path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            let name: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
            (inside && input.join(&name).exists()).then_some(name)
        };
        let resolved = |path: &Path| {
            let folder = fs::canonicalize(Path::new(".").join(path).parent()?).ok()?;
            within(folder.join(path.file_name()?).strip_prefix(input).ok()?)
        };
        let mut found = Found::new();
        for path in lines.filter(|line| !line.is_empty()).map(path_of) {
            let name = within(&path)
                .or_else(|| within(path.strip_prefix(self.input).ok()?))
                .or_else(|| resolved(&path));
            match name {
                Some(name) if input.join(&name).is_dir() => {}
                Some(name) => drop(found.insert(name, None)),
                None => drop(found.insert(path, Some(Refusal::NotInFolder(self.input.into())))),
            }
        }
        found
    }

    /// Folders are not entered: a shell's `*` gives them, and OUT among them, beside the pictures.
    fn check_named(named: &[PathBuf], output: &Path) -> Found {
        let fault = |path: &PathBuf| match fs::metadata(path) {
            Ok(entry) => entry.is_dir().then_some(Refusal::FolderAmongFiles),
            Err(cause) => Some(Refusal::Unreadable(cause.to_string())),
        };
        let inputs = named.iter().filter(|path| !fs::canonicalize(path).is_ok_and(|real| real == output));
        inputs.map(|path| (path.clone(), fault(path))).collect()
    }

    /// Named files leave their folders behind.
    fn output_name(&self, name: &Path) -> PathBuf {
        output_name(self.named.and(name.file_name()).map_or(name, Path::new), self.format)
    }

    /// Locks may not reach from one machine to another, so a part of a run touches only its own files.
    fn clear_leftovers(&self, targets: &[PathBuf]) {
        let is_whole_run = self.shard.is_none() && self.list.is_none() && self.named.is_none();
        let own: HashSet<_> = targets.iter().map(|target| partial_path(target)).collect();
        let folders: BTreeSet<_> =
            targets.iter().filter_map(|target| target.parent()).chain([self.output]).collect();
        for entry in folders.into_iter().flat_map(fs::read_dir).flatten().flatten() {
            if is_partial_name(&entry.file_name()) && (is_whole_run || own.contains(&entry.path())) {
                let _ = remove_if_abandoned(&entry.path());
            }
        }
    }
}

/// A file that will be refused keeps its name, so that it does not clash with its JPEG.
pub fn output_name(name: &Path, format: Option<Format>) -> PathBuf {
    match (format, Format::of_path(name)) {
        (Some(format), Some(named)) if format != named => name.with_extension(format.extension()),
        (_, None) if has_raw_extension(name) => {
            name.with_extension(format.unwrap_or(Format::Dng).extension())
        }
        (Some(format), None) if !has_unsupported_extension(name) => {
            let mut longer = name.as_os_str().to_owned();
            longer.push(format!(".{}", format.extension()));
            longer.into()
        }
        _ => name.to_owned(),
    }
}

/// File systems on these two usually ignore case.
fn clash_key(name: &Path) -> OsString {
    if cfg!(any(windows, target_os = "macos")) {
        name.to_string_lossy().to_lowercase().into()
    } else {
        name.into()
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
