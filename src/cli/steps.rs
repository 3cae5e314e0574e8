//! Adds up the time of a whole command's steps, for `d4r bench`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracing::Subscriber;
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// The step in which a device works, apart from the processor's copies, source and sink within it.
const NETWORK: &str = "network";
/// These only wait for other threads, whose steps are counted.
const WAITS: [&str; 2] = ["picture", "wait and denoise"];
const LEAST_SHARE: f64 = 0.005;

/// For each step's name, how often it ran, and its time on all threads without that of the steps within it.
#[derive(Clone, Default)]
pub struct Steps(Arc<Mutex<BTreeMap<&'static str, (usize, Duration)>>>);

struct Running {
    started: Instant,
    within: Duration,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Steps {
    fn on_new_span(&self, _: &Attributes, id: &Id, context: Context<S>) {
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(Running { started: Instant::now(), within: Duration::ZERO });
        }
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        let Some(span) = context.span(&id) else { return };
        let Some(Running { started, within }) = span.extensions_mut().remove() else { return };
        let time = started.elapsed();
        if let Some(parent) = span.parent()
            && let Some(running) = parent.extensions_mut().get_mut::<Running>()
        {
            running.within += time;
        }
        let mut steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, total) = steps.entry(span.name()).or_default();
        (*count, *total) = (*count + 1, *total + time.saturating_sub(within));
    }
}

impl Steps {
    /// For a command that took this long, longest step first.
    pub fn lines(&self, whole: Duration) -> Vec<String> {
        let steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let share = |time: Duration| time.div_duration_f64(whole);
        let is_shown = |(name, (_, time)): &(&&str, &(usize, Duration))| {
            !WAITS.contains(name) && share(*time) >= LEAST_SHARE
        };
        let mut shown = Vec::from_iter(steps.iter().filter(is_shown));
        shown.sort_by_key(|(_, (_, time))| std::cmp::Reverse(*time));
        let mut lines = vec![format!("{:<22}{:>7}{:>10}{:>10}", "step", "runs", "seconds", "ms a run")];
        lines.extend(shown.iter().map(|&(name, &(count, time))| {
            let seconds = time.as_secs_f64();
            format!("{name:<22}{count:>7}{seconds:>10.3}{:>10.1}", 1e3 * seconds / count as f64)
        }));
        let network = steps.get(NETWORK).map_or(0.0, |(_, time)| share(*time).min(1.0));
        let limit = if network >= 0.5 { "the network's device" } else { "the processor's other work" };
        lines.push(format!(
            "{:.3} s in all, {:.0}% of it waiting for the network: {limit} sets the pace",
            whole.as_secs_f64(),
            100.0 * network
        ));
        lines
    }
}
