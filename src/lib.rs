//! Finds the op that breaks a converted neural-network model.

pub mod formats;
pub mod layout;
pub mod model;
pub mod targets;
