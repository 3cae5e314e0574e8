//! The items of `gpu.rs` on the stand-in, which describes itself as an M1 with 8 GB.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use super::{DeviceInfo, Launch};
use crate::backend::Fault;
pub use crate::backend::stand_in::Buffer;
use crate::backend::stand_in::Compiled;

const THREADGROUP_BYTES: usize = 32 << 10;

pub struct Gpu {
    pub info: DeviceInfo,
}

pub struct Kernel {
    library: Arc<Compiled>,
    name: String,
}

/// Launches run at once, so all that is left of them is their time.
pub struct Recording(Duration);
pub struct Submission(Duration);

impl Gpu {
    pub fn open() -> Result<Self, Fault> {
        let (name, driver) = ("stand-in".into(), "C++".into());
        Ok(Self { info: DeviceInfo { name, driver, memory_bytes: (8 << 30) / 3 * 2, buffer_bytes: 4 << 30 } })
    }

    pub fn compile(&self, source: &str, names: &[&str]) -> Result<Vec<Kernel>, Fault> {
        static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Compiled>>>> = LazyLock::new(Mutex::default);
        let as_cpp = format!("#define threadgroup\n{}", source.replace("[[threadgroup(0)]]", ""));
        let compile = || Arc::new(Compiled::new(&as_cpp, names));
        let library = Arc::clone(COMPILED.lock().unwrap().entry(source.into()).or_insert_with(compile));
        Ok(names.iter().map(|&name| Kernel { library: Arc::clone(&library), name: name.into() }).collect())
    }

    pub fn buffer(&self, bytes: usize) -> Result<Buffer, Fault> {
        (1..=self.info.buffer_bytes).contains(&bytes).then(|| Buffer::new(bytes)).ok_or(Fault::OutOfMemory)
    }

    pub fn record(&self) -> Result<Recording, Fault> {
        Ok(Recording(Duration::ZERO))
    }
}

impl Recording {
    /// # Safety
    /// The arguments and buffers must be the kernel's.
    pub unsafe fn launch(&mut self, launch: &Launch) {
        let Launch { kernel, arguments, buffers, shared_bytes, groups } = *launch;
        assert!(shared_bytes <= THREADGROUP_BYTES && shared_bytes.is_multiple_of(16));
        let (start, shared) = (Instant::now(), Buffer::new(shared_bytes));
        // SAFETY: the caller's promise is passed on, and threadgroup memory is the parameter after the buffers.
        unsafe { kernel.library.launch(&kernel.name, arguments, &[buffers, &[&shared]].concat(), groups) };
        self.0 += start.elapsed();
    }

    pub fn submit(self) -> Submission {
        Submission(self.0)
    }
}

impl Submission {
    pub fn wait(self) -> Result<Duration, Fault> {
        Ok(self.0)
    }
}
