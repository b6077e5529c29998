//! Sets of names, written in target data as words between spaces.

use rustc_hash::FxHashSet;
use serde::Deserialize;

/// A set of names, in which `*` stands for any text.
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

/// Whether `text` is `pattern` with each `*` replaced by any text.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn stars_stand_for_any_text() {
        assert!(matches("pnnx.*", "pnnx.Expression"));
        assert!(matches("*_grad", "conv2d_grad"));
        assert!(matches("*/2/*/*", "elementwise_mul/def/2/1/1"));
        assert!(!matches("*/2/*/*", "elementwise_mul/def/4/2/1"));
        assert!(!matches("ab*ba", "aba"));
        assert!(!matches("Add", "AddN"));
    }
}
