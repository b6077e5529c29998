//! Sets of names, written in target data as words between spaces.

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::model::Op;

/// A set of names, in which one `*` stands for any text.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct Names {
    exact: FxHashSet<Box<str>>,
    patterns: Vec<Box<str>>,
}

impl Names {
    pub fn contains(&self, name: &str) -> bool {
        self.exact.contains(name) || self.patterns.iter().any(|pattern| matches(pattern, name))
    }

    /// Whether it names the op's type or its variant.
    pub fn has_op(&self, op: &Op) -> bool {
        self.contains(&op.op_type) || op.variant.as_ref().is_some_and(|variant| self.contains(variant))
    }

    /// Every name and pattern, in alphabetical order.
    pub fn sorted(&self) -> Vec<&str> {
        let mut words: Vec<_> = self.exact.iter().chain(&self.patterns).map(AsRef::as_ref).collect();
        words.sort_unstable();
        words
    }
}

impl From<String> for Names {
    fn from(text: String) -> Self {
        let words = text.split_whitespace().map(Box::<str>::from);
        let (patterns, exact): (Vec<_>, Vec<_>) = words.partition(|word| word.contains('*'));
        Self { exact: exact.into_iter().collect(), patterns }
    }
}

/// Whether `text` is `pattern` with its `*`, if it has one, replaced by any text.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == text,
    }
}
