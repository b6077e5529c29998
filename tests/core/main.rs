//! Shapes, rules, reports and the command line.

mod architecture;
mod cli;
mod lookalikes;
mod rules;
mod shapes;
mod sketch;
mod symbolic;
