//! Turns a folder, or several files, into a run's entries: finds the pictures, and names their outputs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::list::read_list;
use super::names::output_names;
use super::walk::{resolve, walk};
use super::{Entry, Place};
use crate::output::atomic::{is_partial_name, partial_path, remove_if_abandoned};
use crate::picture::{FileError, Format, has_sidecar_extension, is_picture_file};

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
    /// Names on lines of their own or ended by zero bytes, in place of the folder's contents.
    pub list: Option<&'a [u8]>,
    /// Files from anywhere, in place of a folder: `input` is then empty.
    pub named: Option<&'a [PathBuf]>,
    pub shard: Option<Shard>,
    pub format: Option<Format>,
}

#[derive(Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Every shard's.
    pub inputs: Vec<PathBuf>,
    pub refused: Vec<(Entry, FileError)>,
    pub side_files: usize,
    /// Those that were not entered for want of `recursive`.
    pub subfolders: usize,
}

/// Why a picture is not taken.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("cannot read: {0}")]
    Unreadable(String),
    /// The quotes and escapes show a stray space or a wrong encoding.
    #[error("no such file in {}: the list has {name:?}", folder.display())]
    NotInFolder { name: PathBuf, folder: PathBuf },
    #[error("a folder among several inputs is not entered: give it alone")]
    FolderAmongFiles,
    #[error("name clash: {} would also be written to {}", rival.display(), target.display())]
    Clash { rival: PathBuf, target: PathBuf },
    #[error("it is hidden, or not a picture of a kind that d4r reads")]
    NotAPicture,
    #[error("its output {} is among the inputs", .0.display())]
    OverwritesInput(PathBuf),
}

/// Paths from the input folder, each with what is wrong with it.
pub(super) type Found = BTreeMap<PathBuf, Option<Refusal>>;

impl Selection<'_> {
    /// Also makes the output folder, and clears from it what an earlier run of these entries left half written.
    pub fn list(&self) -> Result<Listing, FileError> {
        let _span = tracing::info_span!("list folder").entered();
        let resolved = |path| resolve(path).map_err(|error| FileError::new(path, error));
        let input = if self.named.is_some() { PathBuf::new() } else { resolved(self.input)? };
        fs::create_dir_all(self.output)
            .map_err(|error| FileError::new(self.output, format_args!("cannot make the folder: {error}")))?;
        let output = resolved(self.output)?;

        let (mut found, subfolders) = match (self.named, self.list) {
            (Some(named), _) => (Self::check_named(named, &output), 0),
            (None, Some(list)) => (read_list(list, self.input, &input), 0),
            (None, None) => walk(self.input, [&input, &output], self.recursive),
        };
        let all = found.len();
        self.leave_out_side_files(&mut found);
        let mut listing = Listing { side_files: all - found.len(), subfolders, ..Listing::default() };
        // Named files leave their folders behind.
        let named = found
            .keys()
            .map(|name| (self.input.join(name), self.named.and(name.file_name()).map_or(&**name, Path::new)));
        let output_names = output_names(&Vec::from_iter(named), self.format);

        // Clashes are found before the shards part, so that all shards agree on them.
        let mut claims = HashMap::<OsString, Vec<&Path>>::new();
        for (name, output_name) in found.keys().zip(&output_names) {
            claims.entry(clash_key(output_name)).or_default().push(name);
        }
        listing.inputs = found.keys().map(|name| self.input.join(name)).collect();
        let is_in_input = |path: &Path| input.starts_with(&output) && path.starts_with(&input);

        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 0, count: 1 });
        let mut targets = Vec::new();
        for ((name, fault), output_name) in found.iter().zip(&output_names).skip(index).step_by(count) {
            let target = self.output.join(output_name);
            let entry =
                Entry { input: Place::File(self.input.join(name)), output: Place::File(target.clone()) };
            let rival = claims[&clash_key(output_name)].iter().find(|other| **other != name);
            let clash =
                rival.map(|rival| Refusal::Clash { rival: self.input.join(rival), target: target.clone() });
            let overwrites_input = is_in_input(&resolve(&target).unwrap_or(output.join(output_name)));
            let fault = fault
                .clone()
                .or(clash)
                .or(overwrites_input.then(|| Refusal::OverwritesInput(target.clone())));
            match fault {
                Some(cause) => listing.refused.push((entry.clone(), entry.input.error(cause))),
                None => listing.entries.push(entry),
            }
            targets.push(target);
        }
        self.clear_leftovers(&targets);
        Ok(listing)
    }

    /// A file that was named is never passed over, but for the notes that a shell's `*` gives beside pictures.
    fn leave_out_side_files(&self, found: &mut Found) {
        let is_picture = |name: &&PathBuf| is_picture_file(&self.input.join(name));
        let pictures: HashSet<PathBuf> = found.keys().filter(is_picture).cloned().collect();
        found.retain(|name, fault| {
            let is_sidecar = has_sidecar_extension(name) && !pictures.is_empty();
            if self.named.is_some() && !pictures.contains(name) && !is_sidecar {
                fault.get_or_insert(Refusal::NotAPicture);
            }
            fault.is_some() || pictures.contains(name)
        });
    }

    /// Folders are not entered: a shell's `*` gives them, and OUT among them, beside the pictures.
    fn check_named(named: &[PathBuf], output: &Path) -> Found {
        let fault = |path: &PathBuf| match fs::metadata(path) {
            Ok(entry) => entry.is_dir().then_some(Refusal::FolderAmongFiles),
            Err(cause) => Some(Refusal::Unreadable(cause.to_string())),
        };
        let inputs = named.iter().filter(|path| !resolve(path).is_ok_and(|real| real == output));
        inputs.map(|path| (path.clone(), fault(path))).collect()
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

/// File systems on these two usually ignore case.
fn clash_key(name: &Path) -> OsString {
    if cfg!(any(windows, target_os = "macos")) {
        name.to_string_lossy().to_lowercase().into()
    } else {
        name.into()
    }
}
