//! The picture of a graph: layout, scene, export and canvas.

mod layout;
