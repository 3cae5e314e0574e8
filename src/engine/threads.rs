//! A denoiser's own threads and spare buffers, which end with it.

use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::OnProgress;
use crate::picture::Spares;

#[derive(Clone)]
pub struct Threads(pub Arc<ThreadPool>);

impl Threads {
    pub fn start(count: Option<usize>) -> Result<Self, ThreadPoolBuildError> {
        let spares = Spares::default();
        let builder = ThreadPoolBuilder::new().num_threads(count.unwrap_or(0));
        Ok(Self(builder.start_handler(move |_| spares.serve_this_thread()).build()?.into()))
    }

    /// Runs `work` on these threads. Its progress is told on the calling one, whose callback need not be `Send`,
    /// and its log goes where that one's does.
    pub fn run<T: Send>(
        &self,
        progress: &mut OnProgress,
        work: impl FnOnce(&mut OnProgress) -> T + Send,
    ) -> T {
        let ((ask, questions), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        let (log, mut result) = (tracing::dispatcher::get_default(Clone::clone), None);
        let place = &mut result;
        self.0.in_place_scope(move |scope| {
            scope.spawn(move |_| {
                let mut progress = |share| {
                    ask.send(share).ok().and_then(|()| answers.recv().ok()).unwrap_or(ControlFlow::Break(()))
                };
                *place = Some(tracing::dispatcher::with_default(&log, || work(&mut progress)));
            });
            questions.into_iter().for_each(|share| _ = answer.send(progress(share)));
        });
        result.expect("a panic in the work has been passed on")
    }
}
