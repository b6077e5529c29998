//! A sum that knows how many of its terms are missing.

use std::ops::AddAssign;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Amount {
    pub known: u64,
    /// The number of terms that could not be worked out.
    pub missing: u32,
}

impl Amount {
    pub const MISSING: Self = Self { known: 0, missing: 1 };

    /// To three figures, with a decimal prefix before the unit: `25.6 M`, `≥ 4.10 GB`, or `?`.
    pub fn abbreviated(self, unit: &str) -> String {
        let bound = match self {
            Self { missing: 0, .. } => "",
            Self { known: 0, .. } => return "?".to_owned(),
            _ => "≥ ",
        };
        let (mut value, mut prefixes, mut prefix) = (self.known as f64, ["k", "M", "G", "T", "P", "E"].into_iter(), "");
        while value >= 999.5 {
            (value, prefix) = (value / 1000.0, prefixes.next().unwrap_or_default());
        }
        let decimals = if prefix.is_empty() { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
        format!("{bound}{value:.decimals$} {prefix}{unit}").trim_end().to_owned()
    }
}

impl From<Option<u64>> for Amount {
    fn from(value: Option<u64>) -> Self {
        value.map_or(Self::MISSING, |known| Self { known, missing: 0 })
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        match self.known.checked_add(other.known) {
            Some(known) => self.known = known,
            None => self.missing += 1,
        }
        self.missing += other.missing;
    }
}
