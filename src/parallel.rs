//! Shares work among the cores, for graphs large enough to repay it. Each thread costs some megabytes.

use rayon::prelude::*;

/// In ops or boxes.
const LARGE_GRAPH: usize = 4096;

#[derive(Clone, Copy)]
pub struct Cores {
    are_shared: bool,
}

impl Cores {
    pub fn for_graph(size: usize) -> Self {
        Self { are_shared: size >= LARGE_GRAPH }
    }

    pub fn join<A: Send, B: Send>(self, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
        if self.are_shared { rayon::join(a, b) } else { (a(), b()) }
    }

    /// The results are in the order of the items.
    pub fn map<I, T: Send, U: Send>(self, items: I, map: impl Fn(T) -> U + Send + Sync) -> Vec<U>
    where
        I: IntoIterator<Item = T> + IntoParallelIterator<Item = T, Iter: IndexedParallelIterator>,
    {
        // Fewer items than this are not worth waking a thread for.
        const SHARE: usize = 8;
        match self.are_shared {
            true => items.into_par_iter().with_min_len(SHARE).map(map).collect(),
            false => items.into_iter().map(map).collect(),
        }
    }
}
