//! Drives the whole window through its accessibility tree, with no display and no GPU.
#![cfg(feature = "ui")]

mod driver;
mod files;
mod findings;
mod inspector;
mod navigation;
mod tools;
