//! `d4r._native`, on which the package in `python/` is built. It knows frames and files; axes, locks and forks are
//! the package's.

mod engine;
mod errors;
mod frames;
mod options;
mod warnings;

use std::ffi::OsString;

use pyo3::prelude::*;

use crate::measure::SharedMeasures;
use crate::picture::{Sequence, check_size};
use crate::{Allocator, Device};
use options::Options;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The `d4r` program. Gives its exit status.
#[pyfunction]
fn run_command_line(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| crate::cli::main(&words))
}

/// The width and height of the result for a frame of this size.
#[pyfunction]
fn result_size(size: [usize; 2], options: Options) -> PyResult<[usize; 2]> {
    let request = options.request()?;
    check_size(size, options.max_pixels()).map_err(crate::Error::from)?;
    let whole = request.job.size(size, [1, 1])?;
    crate::Crop::within(request.crop, whole).map_err(crate::Error::from)?;
    Ok(crate::pipeline::result_size(size, &request, options.max_pixels())?)
}

#[pyfunction]
fn measured_frames(count: usize) -> Vec<usize> {
    SharedMeasures::measured_frames(count).collect()
}

/// Which of these axes of a stack, each a letter and a length, has neighbours.
#[pyfunction]
fn sequence_axis(axes: Vec<(char, usize)>) -> Option<usize> {
    Sequence::axis_among(&axes)
}

/// The steps nearest to one, on an axis of this length.
#[pyfunction]
fn neighbours(step: usize, length: usize) -> Vec<usize> {
    Sequence::plain(length).neighbours(step).collect()
}

/// Those of the first kind that the machine has.
#[pyfunction]
fn gpus(py: Python) -> Vec<String> {
    py.detach(crate::engine::gpus).iter().map(Device::to_string).collect()
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    Allocator::start_watching();
    crate::cli::hush_panics_of_the_raw_decoder();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<engine::Engine>()?;
    module.add_function(wrap_pyfunction!(run_command_line, module)?)?;
    module.add_function(wrap_pyfunction!(result_size, module)?)?;
    module.add_function(wrap_pyfunction!(measured_frames, module)?)?;
    module.add_function(wrap_pyfunction!(sequence_axis, module)?)?;
    module.add_function(wrap_pyfunction!(neighbours, module)?)?;
    module.add("GUIDES", crate::model::GUIDES)?;
    module.add_function(wrap_pyfunction!(gpus, module)?)
}
