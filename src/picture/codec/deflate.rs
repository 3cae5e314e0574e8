//! Deflate, for PNG and TIFF.

use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Inflate, InflateFlush, Status, Strategy};

/// A zlib header for a 32 KB window and fast compression.
pub const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];

/// Appends one part of a raw stream. Parts are independent, so they can be made in parallel and joined.
pub fn compress_part(bytes: &[u8], is_last: bool, stream: &mut Vec<u8>) -> Result<(), String> {
    // A photo's filtered rows have few repeats but runs, and searching for more takes most of the time.
    let config = DeflateConfig { level: 1, window_bits: -15, strategy: Strategy::Rle, ..Default::default() };
    // The longest blocks, since each one's codes take time to build.
    let mut deflate = Deflate::new_with_config(DeflateConfig { mem_level: 9, ..config });
    let mut room = vec![0; zlib_rs::compress_bound(bytes.len()) + 64];
    let flush = if is_last { DeflateFlush::Finish } else { DeflateFlush::SyncFlush };
    deflate.compress(bytes, &mut room, flush).map_err(|error| error.as_str())?;
    if deflate.total_in() != bytes.len() as u64 || deflate.total_out() == room.len() as u64 {
        return Err("compressed data outgrew its bound".into());
    }
    stream.reserve_exact(deflate.total_out() as usize + 8);
    stream.extend_from_slice(&room[..deflate.total_out() as usize]);
    Ok(())
}

/// A whole zlib stream.
pub fn compress(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut stream = ZLIB_HEADER.to_vec();
    compress_part(bytes, true, &mut stream)?;
    stream.extend(zlib_rs::adler32::adler32(1, bytes).to_be_bytes());
    Ok(stream)
}

/// Fills `bytes` from a zlib stream, which may hold up to `spare` more. It is read on to its checksum,
/// since a damaged stream often gives enough bytes. One that has just enough may lack its ending.
pub fn decompress_into(stream: &[u8], bytes: &mut [u8], spare: usize) -> Option<()> {
    let (mut inflate, mut surplus, wanted) = (Inflate::new(true, 15), [0; 4096], bytes.len());
    // One call moves at most 4 GB.
    loop {
        let (read, written) = (inflate.total_in() as usize, inflate.total_out() as usize);
        let room = if written < wanted { &mut bytes[written..] } else { &mut surplus[..] };
        let status = inflate.decompress(&stream[read..], room, InflateFlush::NoFlush).ok()?;
        match inflate.total_out() as usize {
            total if total > wanted + spare => return None,
            total if status == Status::StreamEnd => return (total >= wanted).then_some(()),
            total if total == written => return (total == wanted).then_some(()),
            _ => {}
        }
    }
}

/// A whole zlib stream, unless it is damaged or holds more than `allowance`, which is reduced, down to 0.
pub fn decompress(stream: &[u8], allowance: &mut usize) -> Option<Vec<u8>> {
    let (mut inflate, mut bytes, mut piece) = (Inflate::new(true, 15), Vec::new(), [0; 8192]);
    loop {
        let rest = &stream[inflate.total_in() as usize..];
        let status = inflate.decompress(rest, &mut piece, InflateFlush::NoFlush).ok()?;
        let length = inflate.total_out() as usize - bytes.len();
        *allowance = allowance.saturating_sub(length);
        (*allowance > 0).then_some(())?;
        bytes.extend(&piece[..length]);
        match status {
            Status::StreamEnd => return Some(bytes),
            _ if length == 0 => return None,
            _ => {}
        }
    }
}
