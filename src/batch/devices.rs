//! One thread for each device, which opens it, lends it to one picture after another, and closes it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_channel::{Receiver, Sender};

use super::{Panic, contain_panic};
use crate::engine::{Sink, Source};
use crate::model::Purpose;
use crate::{Denoiser, Device, DeviceOptions, Error, Model};

/// An idle denoiser, and the way back to its thread.
pub struct Loan {
    denoiser: Denoiser,
    back: Sender<Denoiser>,
}

impl Panic {
    fn on(self, device: Device) -> Error {
        Error::Device { name: device.to_string(), cause: self.to_string() }
    }
}

/// Opens a device, and lends it until every [`Turn`] is gone or it is not given back.
pub fn lend(
    model: &Model,
    first: Purpose,
    options: &DeviceOptions,
    is_one_file: bool,
    offers: &Sender<Loan>,
) -> Result<(), Error> {
    let mut denoiser = contain_panic(|| Denoiser::open_for(model, first, options))
        .map_err(|panic| panic.on(options.device))??;
    // Each band would wait for cores that other files' codecs have.
    denoiser.in_bands = is_one_file;
    tracing::info!("ready: {}", denoiser.description());
    loop {
        let (back, returned) = crossbeam_channel::bounded(1);
        if let Err(unwanted) = offers.send(Loan { denoiser, back }) {
            tracing::info_span!("close device").in_scope(|| drop(unwanted));
            return Ok(());
        }
        let Ok(used) = returned.recv() else { return Ok(()) };
        denoiser = used;
    }
}

/// The right to borrow a device for the jobs of one picture.
#[derive(Clone)]
pub struct Turn {
    offers: Receiver<Loan>,
    working: Arc<AtomicUsize>,
}

impl Turn {
    /// Also gives the end at which each of this many devices is to be offered.
    pub fn new(devices: usize) -> (Self, Sender<Loan>) {
        let (offer, offers) = crossbeam_channel::bounded(0);
        (Self { offers, working: Arc::new(devices.into()) }, offer)
    }

    /// Waits for a device, and runs a job on it. One that fails leaves the run, unless it is the last.
    pub fn run(
        &self,
        source: &dyn Source,
        sink: &mut dyn Sink,
        progress: &mut dyn FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Device, Error> {
        let _span = tracing::info_span!("wait and denoise").entered();
        for Loan { mut denoiser, back } in &self.offers {
            let result = contain_panic(|| denoiser.run(source, sink, progress))
                .unwrap_or_else(|panic| Err(panic.on(denoiser.device())));
            match result {
                Err(error @ Error::Device { .. }) if self.retire_unless_last() => {
                    tracing::warn!("{error}; the other devices take over");
                }
                result => {
                    let device = denoiser.device();
                    let _ = back.send(denoiser);
                    return result.map(|_| device);
                }
            }
        }
        // No device has opened, which ends the whole run with an error of its own.
        Err(Error::Cancelled)
    }

    fn retire_unless_last(&self) -> bool {
        self.working
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |count| (count > 1).then(|| count - 1))
            .is_ok()
    }
}
