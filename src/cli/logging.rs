//! Prints `tracing` output: warnings always, steps and their times with `-v`, details with `-vv`.

use std::fmt::{self, Write};
use std::time::Instant;

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use super::progress::say;
use super::steps::Steps;

pub fn start(verbosity: u8, steps: Option<Steps>) {
    let levels = [LevelFilter::WARN, LevelFilter::INFO, LevelFilter::DEBUG, LevelFilter::TRACE];
    let level = levels[usize::from(verbosity).min(levels.len() - 1)];
    let printer = Printer { started: Instant::now() }.with_filter(level);
    let subscriber = tracing_subscriber::registry()
        .with(printer)
        .with(steps.map(|steps| steps.with_filter(LevelFilter::DEBUG)));
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct Printer {
    started: Instant,
}

impl Printer {
    fn print_timed(&self, text: impl fmt::Display) {
        say(format_args!("[{:7.3} s] {text}", self.started.elapsed().as_secs_f64()));
    }
}

/// A span's or an event's fields, each after a space.
#[derive(Default)]
struct Fields(String);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.0, " {value:?}"),
            name => write!(self.0, " {name}={value:?}"),
        };
    }
}

struct Step {
    title: String,
    started: Instant,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Printer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields(attributes.metadata().name().into());
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(Step { title: fields.0, started: Instant::now() });
        }
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        let Some(span) = context.span(&id) else { return };
        let indent = "  ".repeat(span.scope().count() - 1);
        if let Some(Step { title, started }) = span.extensions().get() {
            self.print_timed(format_args!(
                "{indent}{title}: {:.1} ms",
                started.elapsed().as_secs_f64() * 1e3
            ));
        }
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        match *event.metadata().level() {
            Level::ERROR => say(format_args!("error:{}", fields.0)),
            Level::WARN => say(format_args!("warning:{}", fields.0)),
            _ => self.print_timed(fields.0.trim_start()),
        }
    }
}
