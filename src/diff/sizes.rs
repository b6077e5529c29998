//! How two tensors' sizes relate.

use itertools::Itertools;

use super::side::Side;
use super::{A, B};
use crate::model::TensorId;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Same,
    /// The same sizes in another order, or with other axes of size 1.
    Reordered,
    /// As many elements.
    Reshaped,
    Unknown,
    Different,
}

pub(super) fn volume(sizes: &[Option<i64>]) -> Option<i64> {
    sizes.iter().try_fold(1i64, |volume, &size| volume.checked_mul(size?))
}

pub(super) fn likeness(sides: &[Side; 2], tensors: [TensorId; 2]) -> Likeness {
    let [Some(a), Some(b)] = [A, B].map(|which| sides[which].sizes(tensors[which])) else { return Likeness::Unknown };
    let content = |sizes: &[Option<i64>]| sizes.iter().copied().filter(|&size| size != Some(1)).sorted().collect_vec();
    if a == b {
        Likeness::Same
    } else if content(&a) == content(&b) {
        Likeness::Reordered
    } else {
        match volume(&a).zip(volume(&b)) {
            Some((a, b)) if a == b => Likeness::Reshaped,
            Some(_) => Likeness::Different,
            None => Likeness::Unknown,
        }
    }
}
