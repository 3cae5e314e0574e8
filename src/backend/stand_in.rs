//! Runs real CUDA and Metal source on the CPU, compiled as C++ against `tests/stand_in`.

use std::ffi::c_void;
use std::process::Command;
use std::sync::Mutex;

use libloading::Library;
use memmap2::MmapRaw;
use rustix::mm::{MprotectFlags, mprotect};
use rustix::param::page_size;

pub struct Compiled {
    library: Library,
    /// The stand-in runs one launch at a time.
    busy: Mutex<()>,
}

impl Compiled {
    pub fn new(source: &str, kernels: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (folder.path().join("kernels.cpp"), folder.path().join("kernels.so"));
        let exports = kernels.iter().map(|name| format!("EXPORT({name})\n"));
        std::fs::write(&input, source.to_owned() + &exports.collect::<String>()).unwrap();
        let status = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()))
            .args(["-std=c++17", "-O2", "-march=native", "-shared", "-fPIC", "-fno-strict-aliasing"])
            // Both of these forbid a longjmp to another stack.
            .args(["-U_FORTIFY_SOURCE", "-fcf-protection=none"])
            // Or libraries that are loaded together would share the statics of inline functions.
            .args(["-fvisibility=hidden", "-Wno-attributes", "-Itests/stand_in", "-Ishaders", "-o"])
            .args([&output, &input])
            .status()
            .expect("the stand-in needs a C++ compiler");
        assert!(status.success(), "the kernels do not compile as C++");
        // SAFETY: the library was just built from this repository's source.
        Self { library: unsafe { Library::new(output) }.unwrap(), busy: Mutex::new(()) }
    }

    /// # Safety
    /// The arguments and buffers must be the kernel's, and the buffers otherwise out of use.
    pub unsafe fn launch(&self, kernel: &str, arguments: &[u8], buffers: &[&Buffer], groups: [u32; 2]) {
        type Launch = unsafe extern "C" fn(*const c_void, *const *mut u8, u32, u32);
        let starts: Vec<_> = buffers.iter().map(|buffer| buffer.start()).collect();
        let aligned: Vec<u32> = bytemuck::pod_collect_to_vec(arguments);
        let _turn = self.busy.lock().unwrap();
        // SAFETY: this is the signature that `EXPORT` gives, and the caller vouches for the rest.
        unsafe {
            let launch = self.library.get::<Launch>(format!("launch_{kernel}").as_str()).unwrap();
            launch(aligned.as_ptr().cast(), starts.as_ptr(), groups[0], groups[1]);
        }
    }
}

/// Starts full of NaNs and ends at a forbidden page, so that stray reads and writes show.
pub struct Buffer {
    pages: MmapRaw,
    len: usize,
}

impl Buffer {
    pub fn new(len: usize) -> Self {
        let usable = len.next_multiple_of(page_size());
        let mut pages = memmap2::MmapMut::map_anon(usable + page_size()).unwrap();
        pages.fill(0xFF);
        // SAFETY: the page is this buffer's own, and no slice reaches it from now on.
        unsafe { mprotect(pages[usable..].as_mut_ptr().cast(), page_size(), MprotectFlags::empty()) }
            .unwrap();
        Self { pages: pages.into(), len }
    }

    fn start(&self) -> *mut u8 {
        self.pages.as_mut_ptr().wrapping_add(self.pages.len() - page_size() - self.len)
    }

    /// # Safety
    /// No kernel and no other slice may be using the bytes that the caller touches.
    #[expect(clippy::mut_from_ref, reason = "a GPU's buffer is shared, so the caller has to know")]
    pub unsafe fn bytes(&self) -> &mut [u8] {
        // SAFETY: `new` filled these bytes, and the caller vouches that they are free.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }
}
