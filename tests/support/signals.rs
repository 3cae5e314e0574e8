//! Under `nohup`, or in a shell's background, a child inherits signals that are ignored.

use std::os::unix::process::CommandExt;
use std::process::Command;

pub fn heeding_signals(mut command: Command) -> Command {
    // SAFETY: `signal` is one of the few calls that may come between a fork and an exec.
    unsafe {
        command.pre_exec(|| {
            for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::signal(number, libc::SIG_DFL);
            }
            Ok(())
        })
    };
    command
}
