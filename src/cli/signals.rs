//! Ctrl-C, and the other ways in which a run is told to stop.

/// One that has arrived.
#[derive(Clone, Copy)]
pub struct Signal(#[cfg(unix)] i32);

impl Signal {
    /// Dies of it. A shell shows 128 plus its number either way, but only a death stops a loop or a script.
    pub fn obey(self) -> ! {
        #[cfg(unix)]
        let _ = signal_hook::low_level::emulate_default_handler(self.0);
        std::process::exit(130)
    }
}

/// Calls `handle` on a thread of its own.
#[cfg(unix)]
pub fn on_stop(handle: impl Fn(Signal) + Send + 'static) {
    use libc::{SIG_IGN, SIGHUP, SIGINT, SIGTERM};
    // SAFETY: this installs no code. A hang-up stays ignored only if it was so before.
    let under_nohup = unsafe { libc::signal(SIGHUP, SIG_IGN) } == SIG_IGN;
    let wanted = [SIGINT, SIGTERM].into_iter().chain((!under_nohup).then_some(SIGHUP));
    if let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) {
        std::thread::spawn(move || signals.forever().map(Signal).for_each(handle));
    }
}

#[cfg(not(unix))]
pub fn on_stop(handle: impl Fn(Signal) + Send + 'static) {
    let _ = ctrlc::set_handler(move || handle(Signal()));
}

/// Makes a stop end ffmpeg and remove the partial files first.
pub fn clean_up_on_stop() {
    on_stop(|signal| {
        let _no_more_programs = crate::video::stop_all();
        let _no_more_writes = crate::output::atomic::abandon_writes();
        signal.obey()
    });
}

/// Makes a file-size limit fail the write, which is reported and cleaned up, in place of killing the run.
pub fn survive_size_limits() {
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
