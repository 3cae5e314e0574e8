//! A denoiser that works without the GIL, and answers to Ctrl-C meanwhile.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use numpy::PyReadwriteArray3;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::frames::{Frame, picture};
use super::options::Options;
use super::warnings::Warnings;
use crate::engine::OnProgress;
use crate::measure::SharedMeasures;
use crate::picture::Raster;
use crate::pipeline::{Company, restore_frame};
use crate::{Denoiser, DeviceOptions, Error, Model, Summary};

/// Taking the GIL back may wait for other threads, so progress does so no more often.
const PROGRESS_PERIOD: Duration = Duration::from_millis(50);

#[pyclass]
pub struct Engine {
    /// Python asks for `Sync`. Its own check of borrows is what keeps calls apart.
    denoiser: Mutex<Denoiser>,
    warnings: Warnings,
    log: tracing::Dispatch,
}

/// The fields of `d4r.Summary`, and the warnings.
#[derive(IntoPyObject)]
struct Found {
    width: usize,
    height: usize,
    frames: usize,
    noise: f32,
    removed: f32,
    look: Option<&'static str>,
    blur: Option<usize>,
    neighbours: bool,
    warnings: Vec<String>,
}

#[pymethods]
impl Engine {
    #[new]
    fn open(
        py: Python,
        model: PathBuf,
        device: &str,
        threads: Option<usize>,
        max_memory: Option<usize>,
    ) -> PyResult<Self> {
        let options = DeviceOptions { device: device.parse()?, threads, max_memory, ..Default::default() };
        let warnings = Warnings::default();
        let log = warnings.dispatch();
        let open = || Denoiser::open(&Model::by_name(&model)?, &options);
        let denoiser = py.detach(|| tracing::dispatcher::with_default(&log, open))?.into();
        Ok(Self { denoiser, warnings, log })
    }

    fn device(&mut self) -> String {
        self.denoiser.get_mut().unwrap_or_else(PoisonError::into_inner).device().to_string()
    }

    /// Takes the frames that `measured_frames` names, one at a time. Gives bytes, which can go to other machines.
    fn measure_stack(
        &mut self,
        py: Python,
        frames: Py<PyAny>,
        count: usize,
        options: Options,
    ) -> PyResult<Vec<u8>> {
        let (request, mut measuring) = (options.request()?, SharedMeasures::measuring(count));
        for frame in frames.bind(py).try_iter()? {
            let frame: Frame = frame?.extract()?;
            let frame = frame.view()?;
            self.work(py, None, |denoiser, progress| {
                denoiser
                    .threads
                    .run(progress, |_| Ok(measuring.add(picture(frame, true)?, request.transfer)?))
            })?;
        }
        let measures = self.work(py, None, |denoiser, progress| {
            Ok(denoiser.threads.run(progress, |_| measuring.finish(request.range)))
        })?;
        Ok(postcard::to_allocvec(&measures).expect("measures are plain numbers"))
    }

    /// `result` has the size that `result_size` gives. `measures` are those of the frame's stack.
    fn restore_frame(
        &mut self,
        frame: Frame,
        neighbours: Vec<Frame>,
        mut result: PyReadwriteArray3<u8>,
        measures: Option<&[u8]>,
        options: Options,
        progress: &Bound<PyAny>,
    ) -> PyResult<Found> {
        let (request, frame, result) = (options.request()?, frame.view()?, result.as_slice_mut()?);
        let neighbours = neighbours.iter().map(Frame::view).collect::<PyResult<Vec<_>>>()?;
        let shared = measures.map(postcard::from_bytes).transpose();
        let shared =
            shared.map_err(|_| PyValueError::new_err("the stack was measured by another version of d4r"))?;
        let summary = self.work(progress.py(), Some(progress), |denoiser, progress| {
            let request = request.for_model(&denoiser.model)?;
            denoiser.threads.clone().run(progress, |progress| {
                let neighbours =
                    neighbours.iter().map(|other| picture(*other, true)).collect::<Result<Vec<_>, _>>()?;
                let (picture, measures) =
                    (picture(frame, shared.is_some())?, &shared.unwrap_or(SharedMeasures::None));
                let company = Company { measures, neighbours: &Vec::from_iter(&neighbours) };
                let run = &mut denoiser.runner(progress);
                let (restored, summary) = restore_frame(picture, frame.layout.depth, company, &request, run)?;
                Raster::packed(restored.layout(), result).copy_from(restored.view());
                Ok(summary)
            })
        })?;
        Ok(self.found(summary))
    }

    fn restore_file(
        &mut self,
        input: PathBuf,
        output: PathBuf,
        options: Options,
        progress: &Bound<PyAny>,
    ) -> PyResult<Found> {
        let (settings, file) = (options.settings()?, options.file()?);
        let summary = self.work(progress.py(), Some(progress), |denoiser, progress| {
            denoiser.denoise_file(input, output, &settings, &file, progress)
        })?;
        Ok(self.found(summary))
    }
}

impl Engine {
    /// An exception from `callback`, or from a signal's handler, stops the work and is passed on.
    fn work<T: Send>(
        &mut self,
        py: Python,
        callback: Option<&Bound<PyAny>>,
        work: impl FnOnce(&mut Denoiser, &mut OnProgress) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let (callback, log) = (callback.map(Bound::as_unbound), &self.log);
        let denoiser = self.denoiser.get_mut().unwrap_or_else(PoisonError::into_inner);
        let (mut told, mut raised) = (Instant::now(), None);
        let mut progress = |share: f32| {
            if raised.is_none() && told.elapsed() >= PROGRESS_PERIOD {
                let tell = |py: Python| {
                    py.check_signals()?;
                    callback.map(|callback| callback.call1(py, (share,))).transpose().map(drop)
                };
                (raised, told) = (Python::attach(tell).err(), Instant::now());
            }
            if raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let result = py.detach(|| tracing::dispatcher::with_default(log, || work(denoiser, &mut progress)));
        raised.map_or_else(|| Ok(result?), Err)
    }

    fn found(&mut self, summary: Summary) -> Found {
        let Summary { size: [width, height], frames, noise, removed, blur, neighbours, .. } = summary;
        let model = &self.denoiser.get_mut().unwrap_or_else(PoisonError::into_inner).model;
        let borrowing = model.borrowing_for(summary.purpose());
        let warnings = self.warnings.take().into_iter().chain(borrowing).chain(summary.warnings).collect();
        Found {
            width,
            height,
            frames,
            noise,
            removed,
            look: summary.look.map(|look| look.name()),
            blur,
            neighbours,
            warnings,
        }
    }
}
