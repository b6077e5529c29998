//! Numbers that later releases raise: opsets, op versions and ranks.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::targets::{Additions, Release, Target};

/// By release, the highest number that it and its successors take.
pub type Ceilings = BTreeMap<Release, i64>;

/// Reads entries of the form `TYPE@NUMBER`.
pub fn by_op_type(additions: &Additions) -> FxHashMap<&str, Ceilings> {
    let mut highest: FxHashMap<_, Ceilings> = FxHashMap::default();
    for (&release, entries) in additions {
        for (op_type, number) in entries.sorted().into_iter().filter_map(|entry| entry.split_once('@')) {
            highest.entry(op_type).or_default().extend(number.parse().ok().map(|number| (release, number)));
        }
    }
    highest
}

/// None for a target that is older than every entry.
pub fn reached(ceilings: &Ceilings, target: &Target) -> Option<i64> {
    ceilings.iter().filter(|(release, _)| target.has_reached(**release)).map(|(_, &highest)| highest).max()
}

/// By op type, the highest rank that the target takes.
pub fn ranks<'a>(additions: &'a Additions, target: &Target) -> FxHashMap<&'a str, usize> {
    let rank = |(op_type, ceilings)| Some((op_type, usize::try_from(reached(&ceilings, target)?).ok()?));
    by_op_type(additions).into_iter().filter_map(rank).collect()
}
