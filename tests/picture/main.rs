//! The picture of a graph: layout, scene, export and canvas.

#[cfg(feature = "ui")]
mod canvas;
mod export;
mod layout;
mod models;
mod scene;
mod structure;
