//! Notices when `zune-jpeg` passes over data, which it does not report. It asks whether the file has
//! ended only while it looks for the next marker, and then before each byte.

use zune_core::bytestream::{ZByteIoError, ZByteReaderTrait, ZCursor, ZSeekFrom};

pub struct Watched<'a> {
    cursor: ZCursor<&'a [u8]>,
    /// Where it last asked.
    latest: usize,
    /// Where each search began.
    pub skipped: Vec<usize>,
}

impl<'a> Watched<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { cursor: ZCursor::new(bytes), latest: 0, skipped: Vec::new() }
    }
}

impl ZByteReaderTrait for Watched<'_> {
    fn is_eof(&mut self) -> Result<bool, ZByteIoError> {
        let at = self.cursor.z_position()? as usize;
        // A stuffed 0xFF takes two bytes.
        if at.abs_diff(std::mem::replace(&mut self.latest, at)) > 2 {
            self.skipped.push(at);
        }
        self.cursor.is_eof()
    }

    #[inline(always)]
    fn read_exact_bytes(&mut self, bytes: &mut [u8]) -> Result<(), ZByteIoError> {
        self.cursor.read_exact_bytes(bytes)
    }

    #[inline(always)]
    fn read_byte_no_error(&mut self) -> u8 {
        self.cursor.read_byte_no_error()
    }

    fn read_bytes(&mut self, bytes: &mut [u8]) -> Result<usize, ZByteIoError> {
        self.cursor.read_bytes(bytes)
    }

    fn peek_bytes(&mut self, bytes: &mut [u8]) -> Result<usize, ZByteIoError> {
        self.cursor.peek_bytes(bytes)
    }

    fn peek_exact_bytes(&mut self, bytes: &mut [u8]) -> Result<(), ZByteIoError> {
        self.cursor.peek_exact_bytes(bytes)
    }

    #[inline(always)]
    fn z_seek(&mut self, from: ZSeekFrom) -> Result<u64, ZByteIoError> {
        self.cursor.z_seek(from)
    }

    fn z_position(&mut self) -> Result<u64, ZByteIoError> {
        self.cursor.z_position()
    }

    fn read_remaining(&mut self, sink: &mut Vec<u8>) -> Result<usize, ZByteIoError> {
        self.cursor.read_remaining(sink)
    }
}
