//! The numbers of the DNG and EXIF tags that only the RAW job looks at.

pub use crate::picture::metadata::directory::tag::*;

pub const MODEL: u16 = 272;
pub const DATE: u16 = 306;
pub const RATING: u16 = 18246;
pub const CFA_SIZE: u16 = 33421;
pub const CFA_PATTERN: u16 = 33422;
pub const EXIF_CFA_PATTERN: u16 = 41730;
pub const LENS_SPECIFICATION: u16 = 42034;
pub const LENS_MAKE: u16 = 42035;
pub const LENS_MODEL: u16 = 42036;

pub const DNG_BACKWARD_VERSION: u16 = 50707;
pub const UNIQUE_MODEL: u16 = 50708;
pub const CFA_PLANE_COLOURS: u16 = 50710;
pub const CFA_LAYOUT: u16 = 50711;
pub const LINEARISATION: u16 = 50712;
pub const BLACK_LEVEL: u16 = 50714;
pub const BLACK_BY_COLUMN: u16 = 50715;
pub const BLACK_BY_ROW: u16 = 50716;
pub const WHITE_LEVEL: u16 = 50717;
pub const DEFAULT_SCALE: u16 = 50718;
pub const CROP_ORIGIN: u16 = 50719;
pub const CROP_SIZE: u16 = 50720;
pub const COLOUR_MATRICES: [u16; 2] = [50721, 50722];
pub const ANALOG_BALANCE: u16 = 50727;
pub const AS_SHOT_NEUTRAL: u16 = 50728;
pub const AS_SHOT_WHITE_XY: u16 = 50729;
pub const BASELINE_EXPOSURE: u16 = 50730;
pub const GREEN_SPLIT: u16 = 50733;
pub const CAMERA_SERIAL_NUMBER: u16 = 50735;
pub const LENS_INFO: u16 = 50736;
pub const CHROMA_BLUR_RADIUS: u16 = 50737;
pub const ANTI_ALIAS_STRENGTH: u16 = 50738;
pub const MAKER_NOTE_SAFETY: u16 = 50741;
pub const ILLUMINANTS: [u16; 2] = [50778, 50779];
pub const BEST_QUALITY_SCALE: u16 = 50780;
pub const RAW_DATA_ID: u16 = 50781;
pub const ORIGINAL_NAME: u16 = 50827;
pub const ORIGINAL_FILE: u16 = 50828;
pub const ACTIVE_AREA: u16 = 50829;
pub const MASKED_AREAS: u16 = 50830;
pub const EXTRA_PROFILES: u16 = 50933;
pub const NOISE_REDUCTION: u16 = 50935;
pub const PREVIEW_APPLICATION: u16 = 50966;
pub const PREVIEW_COLOUR_SPACE: u16 = 50970;
pub const ROW_INTERLEAVE: u16 = 50975;
/// For the samples as they are stored, on the scale of 0 to 1, and with all their colours.
pub const OPCODES: [u16; 3] = [51008, 51009, 51022];
pub const NOISE_PROFILE: u16 = 51041;
pub const NEW_RAW_DIGEST: u16 = 51111;
pub const USER_CROP: u16 = 51125;
pub const TONE_MAP: u16 = 52525;
pub const TONE_MAP_2: u16 = 52544;
pub const COLUMN_INTERLEAVE: u16 = 52547;
pub const JPEG_XL_DISTANCE: u16 = 52553;
pub const JPEG_XL_SPEED: u16 = 52555;

/// Whether a DNG's tag tells of its sensor data or its preview, rather than of the shot.
pub fn is_about_samples(tag: u16) -> bool {
    is_structural(tag)
        || OPCODES.contains(&tag)
        || matches!(
            tag,
            CFA_SIZE
                | CFA_PATTERN
                | CFA_PLANE_COLOURS..=CROP_SIZE
                | GREEN_SPLIT
                | CHROMA_BLUR_RADIUS
                | ANTI_ALIAS_STRENGTH
                | BEST_QUALITY_SCALE
                | RAW_DATA_ID
                | ACTIVE_AREA
                | MASKED_AREAS
                | NOISE_REDUCTION
                | PREVIEW_APPLICATION..=ROW_INTERLEAVE
                | NOISE_PROFILE
                | NEW_RAW_DIGEST
                | USER_CROP
                | TONE_MAP
                | COLUMN_INTERLEAVE
                | JPEG_XL_DISTANCE..=JPEG_XL_SPEED
        )
}
