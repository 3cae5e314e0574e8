//! The numbers of the TIFF and EXIF tags that d4r looks at.

pub const INTEROPERABILITY_INDEX: u16 = 1;
pub const SUBFILE_TYPE: u16 = 254;
pub const WIDTH: u16 = 256;
pub const HEIGHT: u16 = 257;
pub const BITS_PER_SAMPLE: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const FILL_ORDER: u16 = 266;
pub const DESCRIPTION: u16 = 270;
pub const MAKE: u16 = 271;
pub const STRIP_OFFSETS: u16 = 273;
pub const ORIENTATION: u16 = 274;
pub const SAMPLES_PER_PIXEL: u16 = 277;
pub const ROWS_PER_STRIP: u16 = 278;
pub const STRIP_BYTE_COUNTS: u16 = 279;
pub const X_RESOLUTION: u16 = 282;
pub const Y_RESOLUTION: u16 = 283;
pub const PLANAR: u16 = 284;
pub const RESOLUTION_UNIT: u16 = 296;
pub const SOFTWARE: u16 = 305;
pub const ARTIST: u16 = 315;
pub const PREDICTOR: u16 = 317;
pub const COLOUR_MAP: u16 = 320;
pub const TILE_WIDTH: u16 = 322;
pub const TILE_HEIGHT: u16 = 323;
pub const TILE_OFFSETS: u16 = 324;
pub const TILE_BYTE_COUNTS: u16 = 325;
pub const SUB_IMAGES: u16 = 330;
pub const EXTRA_SAMPLES: u16 = 338;
pub const SAMPLE_FORMAT: u16 = 339;
pub const JPEG_TABLES: u16 = 347;
/// Where a JPEG thumbnail begins, and its length.
pub const THUMBNAIL: [u16; 2] = [513, 514];
pub const YCBCR_COEFFICIENTS: u16 = 529;
pub const YCBCR_SUBSAMPLING: u16 = 530;
pub const REFERENCE_BLACK_WHITE: u16 = 532;
pub const XMP: u16 = 700;
pub const IMAGE_DEPTH: u16 = 32997;
pub const COPYRIGHT: u16 = 33432;
pub const PIXEL_SCALE: u16 = 33550;
pub const METAMORPH_PLANES: u16 = 33629;
pub const IPTC: u16 = 33723;
pub const TIE_POINTS: u16 = 33922;
pub const MODEL_TRANSFORMATION: u16 = 34264;
pub const PHOTOSHOP: u16 = 34377;
pub const EXIF: u16 = 34665;
pub const ICC: u16 = 34675;
pub const GEO_KEYS: u16 = 34735;
pub const GPS: u16 = 34853;
pub const SUBJECT_AREA: u16 = 37396;
pub const MAKER_NOTE: u16 = 37500;
pub const USER_COMMENT: u16 = 37510;
pub const PHOTOSHOP_LAYERS: u16 = 37724;
pub const COLOUR_SPACE: u16 = 40961;
pub const PIXEL_WIDTH: u16 = 40962;
pub const PIXEL_HEIGHT: u16 = 40963;
pub const INTEROPERABILITY: u16 = 40965;
pub const FOCAL_PLANE_X_RESOLUTION: u16 = 41486;
pub const FOCAL_PLANE_Y_RESOLUTION: u16 = 41487;
pub const SUBJECT_LOCATION: u16 = 41492;
pub const GDAL_NO_DATA: u16 = 42113;
pub const DNG_VERSION: u16 = 50706;
pub const PRIVATE_DATA: u16 = 50740;
pub const IMAGEJ_COUNTS: u16 = 50838;
pub const IMAGEJ: u16 = 50839;
pub const RATIONAL_POLYNOMIALS: u16 = 50844;

/// The values of [`PHOTOMETRIC`] for a sensor's data.
pub const MOSAIC: u64 = 32803;
pub const LINEAR_RAW: u64 = 34892;

/// MetaMorph's and Zeiss's tags, whose values point to other places in their file.
pub fn is_tied_to_its_file(tag: u16) -> bool {
    matches!(tag, 33628..=33631 | 34412)
}

/// Whether a tag says how one file stores its pixels, and so must not be copied to another.
pub fn is_structural(tag: u16) -> bool {
    matches!(
        tag,
        SUBFILE_TYPE..=FILL_ORDER
            | STRIP_OFFSETS
            | SAMPLES_PER_PIXEL..=281
            | PLANAR
            | 288..=293
            | PREDICTOR
            | COLOUR_MAP..=JPEG_TABLES
            | 512..=532
    )
}
