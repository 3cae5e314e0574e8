//! The few things that d4r reads from EXIF or changes in it.

use memchr::memmem::find;

use super::directory::{self, ASCII, Directory, SHORT, UNDEFINED, tag};
use super::{Lost, Metadata, Resolution, Text};

impl Metadata {
    pub const EXIF_PREFIX: &[u8] = b"Exif\0\0";

    /// Some writers put JPEG's prefix into other formats too.
    pub fn set_exif(&mut self, block: &[u8]) {
        self.exif = Some(block.strip_prefix(Self::EXIF_PREFIX).unwrap_or(block).to_vec());
    }

    pub(super) fn exif_directory(&self) -> Option<Directory> {
        Some(directory::parse(self.exif.as_ref()?)?.0)
    }

    /// The main directory, empty if there is no EXIF. The thumbnail goes.
    pub fn take_exif_directory(&mut self) -> Directory {
        let Some(block) = self.exif.take() else { return Directory::default() };
        let unreadable = (Directory { damaged: true, ..Directory::default() }, false);
        let (mut main, has_thumbnail) = directory::parse(&block).unwrap_or(unreadable);
        directory::gather_maker_note(&block, &mut main);
        if main.damaged {
            self.lose(Lost::DamagedExifEntries);
        }
        if has_thumbnail {
            self.lose(Lost::ExifThumbnail);
        }
        main
    }

    pub fn edit_exif(&mut self, edit: impl FnOnce(&mut Self, &mut Directory)) {
        let mut main = self.take_exif_directory();
        edit(self, &mut main);
        self.exif = (!main.fields.is_empty() || !main.children.is_empty()).then(|| main.serialise(false));
    }

    /// From 1 to 8, where 1 is upright.
    pub fn orientation(&self) -> u64 {
        let tag = self.exif_directory().and_then(|main| main.number(tag::ORIENTATION));
        tag.filter(|tag| (1..=8).contains(tag)).unwrap_or(1)
    }

    /// The container's, unless that is only the default of some encoder and EXIF has one.
    pub fn any_resolution(&self) -> Option<Resolution> {
        let chosen = self.resolution.filter(|own| !own.is_a_default());
        chosen.or_else(|| self.exif_directory()?.resolution()).or(self.resolution)
    }

    pub fn exif_has_resolution(&self) -> bool {
        self.exif_directory().is_some_and(|main| main.resolution().is_some())
    }

    pub fn set_size(&mut self, size: [usize; 2]) {
        self.edit_exif(|_, main| main.set_sizes(size));
    }

    /// For formats that turn the pixels themselves, and whose EXIF only repeats how.
    pub fn set_turned_already(&mut self, size: [usize; 2]) {
        if self.orientation() != 1 {
            self.set_upright(size, false);
        }
    }

    /// Records that the pixels have been turned, and are now of `size`.
    pub fn set_upright(&mut self, size: [usize; 2], transposed: bool) {
        let turn = |Resolution { pixels: [x, y], unit }| Resolution { pixels: [y, x], unit };
        self.set_size(size);
        self.edit_exif(|_, main| {
            main.set_numbers(tag::ORIENTATION, SHORT, &[1]);
            if let Some(resolution) = main.resolution().filter(|_| transposed) {
                main.set_resolution(turn(resolution));
            }
        });
        if transposed {
            self.resolution = self.resolution.map(turn);
        }
        // XMP may repeat the orientation, as an attribute or as an element.
        if let Some(xmp) = &mut self.xmp
            && let Some(at) = find(xmp, b"tiff:Orientation")
            && let Some(digit) = xmp[at..].iter_mut().take(24).find(|byte| byte.is_ascii_digit())
        {
            *digit = b'1';
        }
    }

    /// A block of only the two tags by which a camera marks Adobe RGB without a profile, if it does.
    pub(super) fn exif_colour_space(&self) -> Option<Vec<u8>> {
        let mut main = self.exif_directory().filter(|_| self.icc.is_none())?;
        let mut shot = main.children.remove(&tag::EXIF)?;
        let mut marks = shot.children.remove(&tag::INTEROPERABILITY)?;
        marks.bytes(tag::INTEROPERABILITY_INDEX).filter(|index| index.starts_with(b"R03"))?;
        marks.fields.retain(|tag, _| *tag == tag::INTEROPERABILITY_INDEX);
        shot.fields.retain(|tag, _| *tag == tag::COLOUR_SPACE);
        shot.children = [(tag::INTEROPERABILITY, marks)].into();
        Some(Directory { children: [(tag::EXIF, shot)].into(), ..main.empty_like() }.serialise(false))
    }

    /// Moves the resolution and the text into tags, for formats that have no other place for them.
    pub fn fold_into(&mut self, main: &mut Directory) {
        if let Some(resolution) =
            self.resolution.take().filter(|own| !own.is_a_default() || main.resolution().is_none())
        {
            main.set_resolution(resolution);
        }
        self.text.retain(|text| {
            let tag = match text.key.as_str() {
                "Description" | "Title" => tag::DESCRIPTION,
                "Author" => tag::ARTIST,
                "Copyright" => tag::COPYRIGHT,
                "Software" => tag::SOFTWARE,
                _ => return true,
            };
            !set_if_blank(main, tag, ASCII, &[&text.value, b"\0"])
        });
        if self.text.is_empty() {
            return;
        }
        let comment = self.text.iter().map(Text::as_comment).collect::<Vec<_>>().join(&b'\n');
        let (empty, encoding) =
            (main.empty_like(), if comment.is_ascii() { b"ASCII\0\0\0" } else { &[0; 8] });
        if set_if_blank(main, tag::DESCRIPTION, ASCII, &[&comment, b"\0"])
            || set_if_blank(
                main.children.entry(tag::EXIF).or_insert(empty),
                tag::USER_COMMENT,
                UNDEFINED,
                &[encoding, &comment],
            )
        {
            self.text.clear();
        }
    }
}

/// Cameras fill unused text with spaces or zeros.
fn set_if_blank(directory: &mut Directory, tag: u16, kind: u16, parts: &[&[u8]]) -> bool {
    let old = directory.bytes(tag).unwrap_or_default();
    let blank = old.strip_prefix(b"ASCII").unwrap_or(old).iter().all(|byte| matches!(byte, 0 | b' '));
    if blank {
        directory.set_bytes(tag, kind, parts.concat());
    }
    blank
}
