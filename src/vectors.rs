//! Plain loops, on wider vectors than every processor has.

/// Compiles `work`, and all that is inlined into it, for the processor's widest vectors. Its results are the same with any.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
