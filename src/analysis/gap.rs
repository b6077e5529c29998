//! Why some ops could not be checked, where no finding says so.

use rustc_hash::FxHashMap;

use crate::model::Model;

use crate::shapes::{Place, Reason, Unknown};

/// One cause of unchecked ops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The first place with this cause. Ops of one type that have no shape rule are one cause.
    pub cause: Unknown,
    pub ops: usize,
}

impl Gap {
    /// The input whose shape would close the gap.
    pub fn input<'a>(&self, model: &'a Model) -> Option<&'a str> {
        let Place::Tensor(tensor) = self.cause.place else { return None };
        model.inputs().any(|input| input == tensor).then_some(&model[tensor].name)
    }
}

/// Counts unchecked ops by cause, the largest first.
pub(super) fn tally(model: &Model, causes: impl Iterator<Item = Unknown>) -> Vec<Gap> {
    let (mut gaps, mut positions) = (Vec::new(), FxHashMap::default());
    let has_finding = |cause: &Unknown| matches!(cause.reason, Reason::Failed | Reason::NoSource | Reason::Cycle);
    for cause in causes.filter(|cause| !has_finding(cause)) {
        let key = match cause.place {
            Place::Op(op) => (model[op].title(), Some(cause.reason as u8)),
            Place::Tensor(tensor) => (model[tensor].name.as_str(), None),
        };
        let position = *positions.entry(key).or_insert(gaps.len());
        if position == gaps.len() {
            gaps.push(Gap { cause, ops: 0 });
        }
        gaps[position].ops += 1;
    }
    gaps.sort_by_key(|gap| std::cmp::Reverse(gap.ops));
    gaps
}
