//! Release numbers as target data and `--target` spell them.

use std::fmt;

use serde::Deserialize;

use crate::model::Version;

/// A numbered release such as `2.13`, or a dated one such as `20230816`.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[serde(try_from = "String")]
pub struct Release(pub Version);

impl Release {
    /// Whether the two agree up to the minor number, as `2.7` and `2.7.1` do.
    pub fn is_same_series(self, other: Self) -> bool {
        (self.0.0, self.0.1) == (other.0.0, other.0.1)
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Version::parse(&text).map(Self).ok_or_else(|| format!("`{text}` is not a version"))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Version(date @ 10_000.., 0, 0) => date.fmt(f),
            version => version.fmt(f),
        }
    }
}
