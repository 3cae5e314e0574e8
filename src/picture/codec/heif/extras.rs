//! What a HEIF file holds beside its picture's colour.

use heifer_isobmff::boxes::{ColorInfo, Property};
use heifer_isobmff::{HeifFile, ItemId};
use memchr::memmem::find;

use super::Fault;
use super::planes::Matrix;
use crate::picture::Picture;
use crate::picture::metadata::Lost;

#[derive(Clone, Copy)]
pub struct CodedSpace {
    primaries: u16,
    transfer: u16,
    pub matrix: Matrix,
}

/// That of the first of these items that has one.
pub fn coded_space(file: &HeifFile, items: [ItemId; 2]) -> Option<CodedSpace> {
    items.into_iter().flat_map(|id| file.item_properties(id)).flatten().find_map(|property| match *property {
        Property::Color(ColorInfo::Nclx { primaries, transfer, matrix, full_range }) => {
            Some(CodedSpace { primaries, transfer, matrix: Matrix { code: matrix, full_range } })
        }
        _ => None,
    })
}

/// The pictures that go with the main one, each with the name of its purpose.
fn auxiliaries<'a>(file: &'a HeifFile) -> impl Iterator<Item = (ItemId, &'a str)> {
    file.referencing_items(file.primary_id, b"auxl").into_iter().filter_map(|id| {
        file.item_properties(id).ok()?.find_map(|property| match property {
            Property::AuxiliaryType(purpose) => Some((id, purpose.as_str())),
            _ => None,
        })
    })
}

fn is_alpha(purpose: &str) -> bool {
    purpose.ends_with(":alpha") || purpose.ends_with(":auxid:1")
}

pub fn alpha(file: &HeifFile) -> Option<ItemId> {
    auxiliaries(file).find(|(_, purpose)| is_alpha(purpose)).map(|(id, _)| id)
}

/// The picture has been turned already, whatever its EXIF says.
pub fn describe(
    picture: &mut Picture,
    file: &HeifFile,
    space: Option<CodedSpace>,
    bytes: &[u8],
) -> Result<(), Fault> {
    let (size, grey, metadata) = (picture.size(), picture.is_grey(), &mut picture.metadata);
    metadata.icc = file.icc_profile(file.primary_id)?.map(<[u8]>::to_vec);
    metadata.exif = file.exif(file.primary_id)?;
    metadata.xmp = file.xmp(file.primary_id)?;
    metadata.unannounce();
    metadata.set_turned_already(size);
    if let Some(CodedSpace { primaries, transfer, .. }) = space.filter(|_| metadata.icc.is_none()) {
        metadata.set_coded_space(primaries as u8, transfer as u8, grey);
    }

    for (_, purpose) in auxiliaries(file).filter(|(_, purpose)| !is_alpha(purpose)) {
        metadata.lose(if purpose.contains("gainmap") { Lost::GainMap } else { Lost::DepthMap });
    }
    let is_tone_map = |id: &ItemId| file.item(*id).is_ok_and(|item| item.item_type.0 == *b"tmap");
    if file.items.iter().any(|item| is_tone_map(&item.id)) {
        metadata.lose(Lost::GainMap);
    }
    if file.top_level_image_ids().iter().any(|id| *id != file.primary_id && !is_tone_map(id)) {
        metadata.lose(Lost::OtherPictures);
    }
    if [&b"ftypmp4"[..], b"MotionPhoto_Data"].iter().any(|sign| find(bytes, sign).is_some()) {
        metadata.lose(Lost::MotionVideo);
    }
    Ok(())
}
