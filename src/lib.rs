//! Finds the op that breaks a converted neural-network model, and says why and how to fix it.
//!
//! [`analysis::Analysis`] reads a model in any supported format, infers every shape and runs the checks:
//!
//! ```
//! use opscope::analysis::{Analysis, Options};
//!
//! let analysis = Analysis::open("assets/samples/broadcast-fault.onnx", Options::default())?;
//!
//! let finding = &analysis.findings[0];
//! assert_eq!(finding.rule.name, "broadcast-mismatch");
//! for input in analysis.model[finding.op.unwrap()].input_tensors() {
//!     println!("{}: {}", analysis.model[input].name, analysis.shapes[input].shape_text());
//! }
//! println!("{}", finding.help);
//! # Ok::<(), opscope::analysis::Error>(())
//! ```
//!
//! With `default-features = false` the crate builds without the window and its dependencies.

pub mod analysis;
pub mod checks;
pub mod cli;
pub mod cost;
pub mod diff;
pub mod export;
pub mod extract;
pub mod formats;
pub mod layout;
pub mod model;
mod parallel;
pub mod report;
pub mod save;
pub mod scene;
pub mod search;
pub mod shapes;
pub mod targets;
#[cfg(feature = "ui")]
pub mod ui;
pub mod weights;
