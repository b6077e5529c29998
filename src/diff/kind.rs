//! What an op does, in terms that hold in every format.

use std::hash::{BuildHasher, Hash};
use std::mem::discriminant;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::reading::Reading;
use crate::model::{Binary, Category, OpId, PoolExtent, Semantics, Unary, Window};

pub(super) fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// `hard_swish`, `HardSwish` and `pd_op.hardswish` alike.
pub(super) fn spelling(name: &str) -> String {
    let own = name.rsplit('.').next().unwrap_or(name);
    own.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Equal for ops that a converter may turn into each other.
pub(super) fn meaning(reading: &Reading, op: OpId) -> u64 {
    let by_name = || hash(spelling(reading.analysis.model[op].title()));
    let Some(step) = reading.main_step(op) else { return by_name() };
    let function = match step {
        Semantics::Along { function, .. } => *function as u8,
        _ if matches!(step.category(), Category::Layer | Category::Normalization) => return hash(step.category()),
        Semantics::Map { function: Unary::Activation | Unary::Other, .. }
        | Semantics::Elementwise { function: Binary::Other, .. }
        | Semantics::Formula { .. } => return by_name(),
        Semantics::Map { function, .. } => *function as u8,
        Semantics::Elementwise { function, .. } => *function as u8,
        Semantics::Reduce { function, .. } => *function as u8,
        _ => 0,
    };
    hash((discriminant(step), function))
}

/// Whether the meaning names one function, so that another meaning is surely another function.
pub(super) fn is_definite(reading: &Reading, op: OpId) -> bool {
    matches!(
        reading.main_step(op),
        Some(
            Semantics::Map { function: Unary::Relu | Unary::Sigmoid | Unary::Exp | Unary::Sqrt, .. }
                | Semantics::Elementwise { function: Binary::Add | Binary::Mul | Binary::Min | Binary::Max, .. }
                | Semantics::Reduce { .. }
        )
    )
}

/// The activation that an op applies to its own result, as a lower-case name.
pub(super) fn fused_activation(reading: &Reading, op: OpId) -> Option<String> {
    reading.analysis.model[op].fused_activation().map(spelling).or_else(|| match reading.steps(op) {
        [_, .., last @ Semantics::Map { function, .. }] if last.category() == Category::Activation => {
            Some(spelling(&format!("{function:?}")))
        }
        _ => None,
    })
}

/// The settings that every format has, where attributes cannot be compared by name.
pub(super) fn settings(reading: &Reading, op: OpId) -> Vec<(&'static str, String)> {
    let of_window = |window: &Window| {
        // A converter may give a 1-D window a second axis, and may leave out a list of ones.
        let list = |sizes: &[i64]| sizes.iter().filter(|&&size| size != 1).join("x");
        let text = |sizes: &[i64]| Some(list(sizes)).filter(|text| !text.is_empty()).unwrap_or("1".into());
        let kernel = (!window.kernel.is_empty()).then(|| ("kernel", text(&window.kernel)));
        [("strides", text(&window.strides)), ("dilations", text(&window.dilations))].into_iter().chain(kernel).collect()
    };
    match reading.main_step(op) {
        Some(Semantics::Conv(conv)) => of_window(&conv.window),
        Some(Semantics::Pool(pool)) if let PoolExtent::Window(window) = &pool.extent => of_window(window),
        _ => Vec::new(),
    }
}
