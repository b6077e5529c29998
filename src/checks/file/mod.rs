//! Rules about the model's files.

pub mod damaged_file;
pub mod missing_tensor;
pub mod weights_mismatch;
