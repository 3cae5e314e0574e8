//! Opens a GPU back end, and makes sure that it is the one under test.

use std::sync::{Mutex, PoisonError};

use d4r::{Denoiser, Device, DeviceOptions, Kernels, Model};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::cases::Backend;

/// A back end that stepped down would pass on the strength of another's kernels.
struct PanicOnStepDown;

impl<S: Subscriber> Layer<S> for PanicOnStepDown {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if *event.metadata().level() == Level::WARN {
            let text = format!("{event:?}");
            assert!(!text.contains("stepping down"), "{text}");
        }
    }
}

/// `kernel_name` is part of the denoiser's description.
pub fn find(device: Device, kernels: Kernels, kernel_name: &str) -> Backend {
    // The first test opens it, so that the others find the compiled kernels in the driver's cache.
    static FOUND: Mutex<Vec<(Device, Kernels)>> = Mutex::new(Vec::new());
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    if !found.contains(&(device, kernels)) {
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(PanicOnStepDown));
        let mut options = DeviceOptions::default();
        (options.device, options.kernels) = (device, kernels);
        let name = Denoiser::open(&Model::built_in("fast").unwrap(), &options).unwrap().description();
        assert!(name.contains(kernel_name), "{name} has no {kernel_name}; is D4R_SKIP_TIMING set?");
        found.push((device, kernels));
    }
    Backend { device, kernels, tolerance: 0.6 }
}
