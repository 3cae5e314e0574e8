//! Bounds the memory of the pictures in flight.

use std::sync::{Condvar, Mutex, PoisonError};

pub struct Budget {
    limit: usize,
    used: Mutex<usize>,
    freed: Condvar,
    /// Held while waiting, so that small pictures cannot keep overtaking a large one.
    line: Mutex<()>,
}

/// Gives its bytes back when dropped.
pub struct Claim<'a> {
    budget: &'a Budget,
    bytes: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Mutex::new(0), freed: Condvar::new(), line: Mutex::new(()) }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Waits for room. A picture larger than the whole budget waits until it is alone.
    pub fn claim(&self, bytes: usize) -> Claim<'_> {
        let _first_in_line = self.line.lock();
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let used = self.freed.wait_while(used, |used| *used > 0 && *used + bytes > self.limit);
        *used.unwrap_or_else(PoisonError::into_inner) += bytes;
        Claim { budget: self, bytes }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        *self.budget.used.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.budget.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_exceed_the_limit_only_alone() {
        let budget = Budget::new(100);
        std::thread::scope(|scope| {
            for bytes in [30, 40, 60, 250] {
                let budget = &budget;
                scope.spawn(move || {
                    for _ in 0..500 {
                        let _claim = budget.claim(bytes);
                        std::thread::yield_now();
                        assert!(*budget.used.lock().unwrap() <= bytes.max(100));
                    }
                });
            }
        });
        assert_eq!(*budget.used.lock().unwrap(), 0);
    }
}
