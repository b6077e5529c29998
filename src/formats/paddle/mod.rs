//! Paddle's three formats: ProgramDesc, PIR and Paddle Lite. They hold the same ops, and so share one lowering.

mod assemble;
mod desc;
mod lite;
mod lower;
mod params;
mod pir;
mod program;
mod weights;

use super::Format;

/// `.pdmodel` and `__model__`, from Paddle 1.x to 2.6.
pub const PROGRAM: Format = Format {
    id: "paddle",
    name: "Paddle",
    extensions: &["pdmodel", "pdiparams"],
    recognise: program::recognise,
    read: program::read,
    graph_candidates: params::graph_candidates,
    extract: Some(program::cut::write),
};

/// Paddle 3's `.json`.
pub const PIR: Format = Format {
    id: "pir",
    name: "Paddle PIR",
    extensions: &["json", "pdiparams"],
    recognise: pir::recognise,
    read: pir::read,
    extract: None,
    ..PROGRAM
};

/// The `.nb` files that Paddle Lite's `opt` writes.
pub const LITE: Format = Format {
    id: "paddle-lite",
    name: "Paddle Lite",
    extensions: &["nb"],
    recognise: lite::recognise,
    read: lite::read,
    graph_candidates: |_| Vec::new(),
    extract: None,
};
