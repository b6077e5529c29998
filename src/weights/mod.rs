//! Reads constants on demand: their values, statistics, `.npy` files, and a scan for values that break half precision.
//!
//! Data is read in chunks, so memory does not grow with the size of a weight. Long jobs take a [`Proceed`].

mod data;
mod npy;
mod scan;
mod stats;

use std::path::PathBuf;

pub use data::Data;
pub use npy::save_npy;
pub use scan::{Scan, Suspect, scan, scan_bytes};
pub use stats::{Histogram, Stats};

/// The largest finite float16.
pub const FP16_MAX: f64 = 65504.0;

/// Called with the number of bytes just read. False cancels the job.
pub type Proceed<'a> = &'a (dyn Fn(u64) -> bool + Sync);

/// The [`Proceed`] of a job that nobody cancels.
pub const TO_THE_END: Proceed = &|_| true;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this tensor is not a constant")]
    NotConstant,
    #[error("the file does not hold this constant's values")]
    Absent,
    #[error("the file gives no element type or no fixed shape for this constant")]
    Untyped,
    #[error("this constant holds text, not numbers")]
    Text,
    #[error("the constant has {has} bytes, but its shape needs {needs}")]
    Short { has: u64, needs: u64 },
    #[error("the constant cannot be decoded: {0}")]
    Undecodable(String),
    #[error("{} has changed since it was opened; open it again", .0.display())]
    Changed(PathBuf),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("cancelled")]
    Cancelled,
}
