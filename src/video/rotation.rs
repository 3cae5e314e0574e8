//! How a player is to turn a video. No option of ffmpeg sets that in all its versions, so it is written here.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::Clip;

/// Three rows of three, as ffprobe prints them and MP4 stores them.
pub type Matrix = [i32; 9];

impl Clip {
    pub(super) fn matrix(&self) -> Option<Matrix> {
        let words = self.side_data("Display Matrix")?["displaymatrix"].as_str()?.split_whitespace();
        Vec::from_iter(words.filter_map(|word| word.parse().ok())).try_into().ok()
    }

    pub(super) fn is_on_its_side(&self) -> bool {
        self.matrix().is_some_and(|matrix| matrix[0] == 0)
    }
}

/// In the first track's header of an MP4 or MOV file.
pub fn set_matrix(path: &Path, matrix: Matrix) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(path)?;
    for wanted in [b"moov", b"trak", b"tkhd"] {
        enter_box(&mut file, wanted)?;
    }
    // Version 1 has three times of 64 bits in place of 32.
    let [version] = read(&mut file)?;
    file.seek(SeekFrom::Current(if version == 0 { 39 } else { 51 }))?;
    file.write_all(matrix.map(i32::to_be_bytes).as_flattened())
}

/// The index comes before the media, so no box on the way has a length of 64 bits.
fn enter_box(file: &mut File, wanted: &[u8; 4]) -> io::Result<()> {
    loop {
        let length = u32::from_be_bytes(read(file)?);
        if read(file)? == *wanted {
            return Ok(());
        }
        file.seek(SeekFrom::Current(length.saturating_sub(8).into()))?;
    }
}

fn read<const N: usize>(file: &mut File) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}
