//! Finds the op that breaks a converted neural-network model.

pub mod analysis;
pub mod checks;
pub mod cli;
pub mod export;
pub mod extract;
pub mod formats;
pub mod layout;
pub mod model;
pub mod report;
pub mod save;
pub mod scene;
pub mod shapes;
pub mod targets;
