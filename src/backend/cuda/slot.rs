//! One tile in flight. Its copies have a stream of their own, so they overlap kernels.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaSlice, CudaStream, PushKernelArg};

use super::network::Network;
use super::pinned::Pinned;
use crate::backend::fused::{Band, FinishArguments, Finished, PassArguments, Piece, check_finite};
use crate::backend::stages::Launch;
use crate::backend::{Fault, Progress, Run, SampleFormat, Sizes, Tile};

/// A longer wait sleeps, and leaves the core to the codecs. Waking from a shorter one would take much of its time.
const LONGEST_SPIN: Duration = Duration::from_millis(2);

pub struct Slot {
    /// These two first, so that they wait for their copies before the other buffers go.
    upload: Pinned,
    download: Pinned,
    copies: Arc<CudaStream>,
    source: CudaSlice<u8>,
    target: CudaSlice<u8>,
    samples: CudaSlice<u8>,
    finished: CudaSlice<u8>,
    not_finite: CudaSlice<u8>,
    /// Where in `download` that word is copied to: after the pixels.
    not_finite_copy: Range<usize>,
    in_flight: VecDeque<Started>,
}

struct Started {
    /// Before the piece's first kernel, and after each. A run in bands takes none.
    stamps: Vec<CudaEvent>,
    downloaded: Option<CudaEvent>,
    macs: u64,
}

/// Notes the time at which the stream's work so far is done.
pub fn stamp(stream: &CudaStream) -> Result<CudaEvent, Fault> {
    Ok(stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT))?)
}

/// Waits for both.
pub fn elapsed(from: &CudaEvent, to: &CudaEvent) -> Result<Duration, Fault> {
    Ok(Duration::from_secs_f32(from.elapsed_ms(to)?.max(0.0) / 1e3))
}

impl Slot {
    pub fn new(network: &Network, sizes: Sizes) -> Result<Self, Fault> {
        let stream = &network.gpu.stream;
        // A driver without memory pools refuses to make an empty buffer.
        let buffer = |bytes: usize| stream.alloc_zeros(bytes.max(1));
        let (source, target) = (buffer(sizes.source)?, buffer(sizes.target)?);
        let (samples, finished) = (buffer(sizes.samples)?, buffer(sizes.finished)?);
        let not_finite = buffer(size_of::<u32>())?;
        let not_finite_copy = sizes.download..sizes.download + not_finite.len();
        let copies = stream.fork()?;
        Ok(Self {
            upload: Pinned::new(&copies, sizes.upload)?,
            download: Pinned::new(&copies, not_finite_copy.end)?,
            copies,
            source,
            target,
            samples,
            finished,
            not_finite,
            not_finite_copy,
            in_flight: VecDeque::new(),
        })
    }

    pub fn source(&mut self, band: &Band) -> &mut [u8] {
        // SAFETY: the pieces in flight are this tile's, and have other rows.
        unsafe { self.upload.bytes(band.bytes.clone()) }
    }

    pub fn start(
        &mut self,
        network: &Network,
        arena: &mut CudaSlice<u8>,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        piece: &Piece,
    ) -> Result<(), Fault> {
        let stream = &network.gpu.stream;
        if let Some(band) = piece.source.as_ref().filter(|band| !band.bytes.is_empty()) {
            // SAFETY: the band is this piece's, and the host keeps off it until the tile is finished.
            let pixels = unsafe { self.upload.bytes(band.bytes.clone()) };
            let arrival = if run.stages.is_some() { &mut self.samples } else { &mut self.source };
            self.copies.memcpy_htod(&*pixels, &mut arrival.slice_mut(band.bytes.clone()))?;
            stream.join(&self.copies)?;
        }
        piece.before.iter().try_for_each(|stage| self.launch(network, stage))?;
        let stamp = || (!run.in_bands).then(|| stamp(stream)).transpose();
        let mut started = Started { stamps: Vec::from_iter(stamp()?), downloaded: None, macs: 0 };
        for (layer, pass) in &piece.passes {
            let step = &network.steps[*layer];
            let arguments = PassArguments::new(run, format, tile, &step.layer, pass, &step.offsets);
            let windows = [pass.windows.width as u32, pass.windows.height as u32];
            let buffers = network.buffers(arena, &self.source, windows);
            let mut launch = stream.launch_builder(&step.kernel.function);
            // SAFETY: these are the kernel's parameters, and the plan keeps it within the buffers.
            unsafe {
                launch.arg(&arguments).arg(&step.arguments).arg(&buffers).launch(step.kernel.over(windows))
            }?;
            started.stamps.extend(stamp()?);
            started.macs += pass.macs(&step.layer);
        }
        if let Some(band) = &piece.target {
            let arguments = FinishArguments::new(run, format, tile, band);
            let mut launch = stream.launch_builder(&network.finish.function);
            launch
                .arg(&arguments)
                .arg(&*arena)
                .arg(&self.source)
                .arg(&mut self.target)
                .arg(&mut self.not_finite);
            // SAFETY: as above.
            unsafe { launch.launch(network.finish.over(arguments.workgroups())) }?;
            started.stamps.extend(stamp()?);
            piece.after.iter().try_for_each(|stage| self.launch(network, stage))?;
            self.copies.join(stream)?;
            started.downloaded = Some(self.start_download(run, band)?);
        }
        self.in_flight.push_back(started);
        Ok(())
    }

    fn launch(&mut self, network: &Network, stage: &Launch) -> Result<(), Fault> {
        let mut launch = network.gpu.stream.launch_builder(&network.stages.function);
        launch
            .arg(stage)
            .arg(&mut self.samples)
            .arg(&mut self.source)
            .arg(&self.target)
            .arg(&mut self.finished);
        // SAFETY: these are the kernel's parameters, and the tile's recipe keeps it within the buffers.
        unsafe { launch.launch(network.stages.over(stage.workgroups())) }?;
        Ok(())
    }

    fn start_download(&mut self, run: &Run, band: &Band) -> Result<CudaEvent, Fault> {
        // SAFETY: the band is this piece's, and the host keeps off it until the piece is finished.
        let pixels = unsafe { self.download.bytes(band.bytes.clone()) };
        let departure = if run.stages.is_some() { &self.finished } else { &self.target };
        self.copies.memcpy_dtoh(&departure.slice(band.bytes.clone()), pixels)?;
        // SAFETY: only this stream writes the word, and `check_finite` allows for that.
        let word = unsafe { self.download.bytes(self.not_finite_copy.clone()) };
        self.copies.memcpy_dtoh(&self.not_finite, word)?;
        Ok(self.copies.record_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))?)
    }

    pub fn finish(&mut self, piece: &Piece, progress: &mut Progress) -> Result<Finished<'_>, Fault> {
        let Started { stamps, downloaded, macs } = self.in_flight.pop_front().expect("the piece was started");
        if let Some(downloaded) = downloaded {
            let start = Instant::now();
            while !downloaded.is_complete() && start.elapsed() < LONGEST_SPIN {}
            downloaded.synchronize()?;
        }
        let times = stamps.windows(2).map(|pair| elapsed(&pair[0], &pair[1])).collect::<Result<_, _>>()?;
        // SAFETY: as for the word's copy.
        check_finite(unsafe { self.download.bytes(self.not_finite_copy.clone()) })?;
        progress(macs)?;
        // SAFETY: the band has arrived.
        Ok(Finished { times, target: unsafe { self.download.bytes(piece.target_bytes()) } })
    }
}
