//! Cuts a part out of a model, and saves it as a model of its own.
//!
//! [`choose`] decides which ops the part has and what its inputs and outputs are. [`save`] has the model's format
//! write it.

mod choose;
mod rank;
mod save;

pub use choose::{Selection, choose};
pub use save::{is_supported, save};
