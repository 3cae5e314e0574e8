//! Finds the highest rate of a kernel that does nothing but multiply.

use std::time::{Duration, Instant};

use crate::backend::Fault;

/// As in `shaders/fused/ceiling.h`: four warps, each with 8 x 256 products of 16x8x16.
pub const CEILING_GROUP_MACS: f64 = (4 * 8 * 256 * 16 * 8 * 16) as f64;

const LAUNCH: Duration = Duration::from_millis(5);
/// An idle GPU needs about this long to raise its clock.
const TOTAL: Duration = Duration::from_millis(300);
const GROUPS_ACROSS: u32 = 16;
const MOST_GROUPS_DOWN: u32 = 1 << 15;

/// In FLOP/s. `launch` runs a grid of workgroups, each of `group_macs` multiply-adds, and times it.
pub fn peak_rate(
    group_macs: f64,
    mut launch: impl FnMut([u32; 2]) -> Result<Duration, Fault>,
) -> Result<f64, Fault> {
    let start = Instant::now();
    let (mut down, mut best) = (1, 0f64);
    loop {
        let time = launch([GROUPS_ACROSS, down])?;
        if time < LAUNCH && down < MOST_GROUPS_DOWN {
            down *= 2;
            continue;
        }
        best = best.max(2.0 * group_macs * f64::from(GROUPS_ACROSS * down) / time.as_secs_f64());
        if start.elapsed() > TOTAL {
            return Ok(best);
        }
    }
}
