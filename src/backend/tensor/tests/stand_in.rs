//! Runs the real CUDA and Metal source on the CPU, compiled as C++ against `tests/stand_in`.

use std::ffi::c_void;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use libloading::Library;

use super::BoxedKernels;
use crate::backend::Fault;
use crate::backend::tensor::Result;
use crate::backend::tensor::shaders::{Arguments, KERNELS, Launcher, METAL_SOURCE, Shaders};

pub fn cuda() -> BoxedKernels {
    static COMPILED: LazyLock<Compiled> =
        LazyLock::new(|| Compiled::new("#include \"cuda.h\"\n#include \"cuda/tensor.cu\"\n"));
    Box::new(Shaders::new(StandIn { compiled: &COMPILED, flaw: None }))
}

pub fn metal(flaw: Option<Flaw>) -> BoxedKernels {
    static COMPILED: LazyLock<Compiled> = LazyLock::new(|| Compiled::new(METAL_SOURCE));
    Box::new(Shaders::new(StandIn { compiled: &COMPILED, flaw }))
}

/// Ways in which a real device lets its user down.
#[derive(Clone, Copy)]
pub enum Flaw {
    LongestBuffer(usize),
    /// This kernel silently does nothing.
    Skips(&'static str),
    LostAt(&'static str),
}

struct StandIn {
    compiled: &'static Compiled,
    flaw: Option<Flaw>,
}

struct Compiled {
    library: Library,
    /// The stand-in runs one launch at a time.
    busy: Mutex<()>,
}

impl Compiled {
    fn new(source: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (folder.path().join("kernels.cpp"), folder.path().join("kernels.so"));
        std::fs::write(&input, source.to_owned() + &KERNELS.map(|name| format!("EXPORT({name})\n")).concat())
            .unwrap();
        let status = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()))
            .args(["-std=c++17", "-O2", "-shared", "-fPIC", "-fno-strict-aliasing", "-Wno-attributes"])
            // Both of these forbid a longjmp to another stack.
            .args(["-U_FORTIFY_SOURCE", "-fcf-protection=none"])
            .args(["-Itests/stand_in", "-Ishaders", "-o"])
            .args([&output, &input])
            .status()
            .expect("the stand-in needs a C++ compiler");
        assert!(status.success(), "the kernels do not compile as C++");
        // SAFETY: the library was just built from this repository's source.
        Self { library: unsafe { Library::new(output) }.unwrap(), busy: Mutex::new(()) }
    }
}

struct Buffer {
    compiled: &'static Compiled,
    start: *mut u32,
    len: usize,
}

// SAFETY: a buffer owns its memory.
unsafe impl Send for Buffer {}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this is the function's signature, and the memory came from `allocate`.
        unsafe {
            self.compiled.library.get::<extern "C" fn(*mut u32, usize)>("release").unwrap()(
                self.start,
                4 * self.len,
            )
        }
    }
}

impl Launcher for StandIn {
    type Memory = Buffer;

    fn allocate(&self, len: usize) -> Result<Buffer> {
        if matches!(self.flaw, Some(Flaw::LongestBuffer(longest)) if len > longest) {
            return Err(Fault::OutOfMemory);
        }
        // SAFETY: this is the function's signature.
        let allocate =
            unsafe { self.compiled.library.get::<extern "C" fn(usize) -> *mut u32>("allocate") }.unwrap();
        Ok(Buffer { compiled: self.compiled, start: allocate(4 * len), len })
    }

    fn write(&self, memory: &mut Buffer, words: &[u32]) -> Result<()> {
        // SAFETY: the buffer holds `len` initialised words.
        unsafe { std::slice::from_raw_parts_mut(memory.start, memory.len) }.copy_from_slice(words);
        Ok(())
    }

    fn read(&self, memory: &Buffer) -> Result<Vec<u32>> {
        // SAFETY: the buffer holds `len` initialised words.
        Ok(unsafe { std::slice::from_raw_parts(memory.start, memory.len) }.to_vec())
    }

    unsafe fn launch(
        &self,
        kernel: usize,
        arguments: &Arguments,
        buffers: &[&Buffer],
        groups: u32,
    ) -> Result<()> {
        type Launch = unsafe extern "C" fn(*const c_void, *const *mut u32, u32);
        match self.flaw {
            Some(Flaw::Skips(name)) if name == KERNELS[kernel] => return Ok(()),
            Some(Flaw::LostAt(name)) if name == KERNELS[kernel] => return Err(Fault::Device("lost".into())),
            _ => {}
        }
        let starts: Vec<_> = buffers.iter().map(|buffer| buffer.start).collect();
        let _turn = self.compiled.busy.lock().unwrap();
        // SAFETY: this is the signature that `EXPORT` gives, and the caller vouches for the buffers.
        unsafe {
            let launch =
                self.compiled.library.get::<Launch>(format!("launch_{}", KERNELS[kernel]).as_str()).unwrap();
            launch(arguments.as_ptr().cast(), starts.as_ptr(), groups);
        }
        Ok(())
    }
}
