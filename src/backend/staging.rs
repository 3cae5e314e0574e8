//! The host's work that a device waits for: the threads that do it, and the copy into a tile's buffer.

use std::sync::LazyLock;

/// Less than this is not worth waking threads for.
const SHARED_BYTES: usize = 1 << 20;

/// For work on this many bytes. They are not rayon's own, where it would queue behind other pictures' encoding.
/// The first call starts them.
pub fn threads(bytes: usize) -> Option<&'static rayon::ThreadPool> {
    static THREADS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build().ok()
    });
    (bytes > SHARED_BYTES).then(|| THREADS.as_ref())?
}

/// Writes past the caches, from which a card's copy engine would have to fetch each line.
#[cfg(target_arch = "x86_64")]
pub fn copy(from: &[u8], to: &mut [u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    assert_eq!(from.len(), to.len());
    let (head, vectors, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(to);
    head.copy_from_slice(&from[..head.len()]);
    tail.copy_from_slice(&from[from.len() - tail.len()..]);
    // SAFETY: SSE2 is part of x86-64, the vectors are aligned, and the fence comes before any other use of them.
    unsafe {
        for (vector, bytes) in vectors.iter_mut().zip(from[head.len()..].as_chunks::<16>().0) {
            _mm_stream_si128(vector, bytemuck::cast(*bytes));
        }
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn copy(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_copy_of_any_length_and_alignment_changes_only_its_own_bytes() {
        let from: Vec<u8> = (1..=70).collect();
        for (start, length) in (0..17).flat_map(|start| (0..=70).map(move |length| (start, length))) {
            let (mut to, mut expected) = ([0; 90], [0; 90]);
            super::copy(&from[..length], &mut to[start..][..length]);
            expected[start..][..length].copy_from_slice(&from[..length]);
            assert_eq!(to, expected);
        }
    }
}
