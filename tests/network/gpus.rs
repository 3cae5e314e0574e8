//! Opens a GPU back end, and makes sure that it is the one under test.

use std::sync::Mutex;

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
    // One test at a time, so that the others find the compiled kernels in the driver's cache.
    static OPENING: Mutex<()> = Mutex::new(());
    let _turn = OPENING.lock();
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(PanicOnStepDown));
    let mut options = DeviceOptions::default();
    (options.device, options.kernels) = (device, kernels);
    let description = Denoiser::open(&Model::built_in("fast").unwrap(), &options).unwrap().description();
    assert!(description.contains(kernel_name), "{description} has no {kernel_name}; is D4R_SKIP_TIMING set?");
    Backend { device, kernels, tolerance: 0.6 }
}
