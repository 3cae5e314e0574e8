//! Collects the warnings that the library logs, such as a step down to another device.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    pub fn dispatch(&self) -> tracing::Dispatch {
        tracing_subscriber::registry().with(LevelFilter::WARN).with(self.clone()).into()
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<S: Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut warnings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        event.record(&mut |_: &Field, message: &dyn fmt::Debug| warnings.push(format!("{message:?}")));
    }
}
