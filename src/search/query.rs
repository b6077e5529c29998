//! The words of a query, and how well each matches a field.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;

use super::index::Field;

/// The best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    WholeName,
    Number,
    WholeType,
    WholeValue,
    StartOfType,
    PartOfName,
    PartOfValue,
    Anywhere,
}

pub(super) struct Word {
    /// As typed, for names.
    text: String,
    /// As shapes and attributes are indexed: `[1, 3]` and `1x3` are both `1,3`.
    value: String,
    /// Brackets ask for a whole shape.
    is_bracketed: bool,
    finders: Vec<Finder<'static>>,
}

/// Spaces end a word, except inside brackets and next to `,` and `=`.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\[[^\]]*\]|\([^)]*\)|\{[^}]*\}|\s*[,=×]\s*|\S)+").expect("a valid pattern"));
static TIMES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"×|([0-9])x").expect("a valid pattern"));

pub(super) fn strip_punctuation(text: &str) -> String {
    text.chars().filter(|&c| !matches!(c, ' ' | '[' | ']' | '(' | ')' | '{' | '}')).collect()
}

impl Word {
    pub fn split(query: &str) -> Vec<Self> {
        WORD.find_iter(&query.to_lowercase()).map(|word| Self::new(word.as_str())).collect()
    }

    fn new(word: &str) -> Self {
        let text = Some(word.trim_matches(['"', '\''])).filter(|text| !text.is_empty()).unwrap_or(word).to_owned();
        let value = TIMES.replace_all(&strip_punctuation(&text), "$1,").trim_matches([',', '#']).to_owned();
        let is_bracketed = text.starts_with(['[', '(', '{']) && text.ends_with([']', ')', '}']);
        let spellings = [&text].into_iter().chain((value != text).then_some(&value));
        let finders = spellings.map(|spelling| Finder::new(spelling).into_owned()).collect();
        Self { text, value, is_bracketed, finders }
    }

    /// A quick test on all of an entry's text.
    pub fn may_match(&self, text: &str) -> bool {
        self.finders.iter().any(|finder| finder.find(text.as_bytes()).is_some())
    }

    pub fn rank(&self, field: Field, text: &str) -> Option<Rank> {
        match field {
            Field::Name | Field::Output(_) if text == self.text => Some(Rank::WholeName),
            Field::Name | Field::Output(_) | Field::Scope => {
                let start = self.finders[0].find(text.as_bytes())?;
                let is_part = !text[..start].ends_with(char::is_alphanumeric);
                Some(if is_part { Rank::PartOfName } else { Rank::Anywhere })
            }
            Field::Type if text == self.text => Some(Rank::WholeType),
            Field::Type => {
                let start = self.finders[0].find(text.as_bytes())?;
                Some(if start == 0 { Rank::StartOfType } else { Rank::PartOfName })
            }
            Field::Number => (self.text.strip_prefix('#').unwrap_or(&self.text) == text).then_some(Rank::Number),
            _ if self.text.starts_with('#') => None,
            Field::Dtype(_) => (self.text.len() >= 3 && text.starts_with(&self.text)).then_some(Rank::PartOfValue),
            Field::Shape(_) | Field::Attribute(_) if text == self.value => Some(Rank::WholeValue),
            Field::Attribute(_) if text.split_once('=').is_some_and(|(_, value)| value == self.value) => {
                Some(Rank::PartOfValue)
            }
            _ if self.is_bracketed || self.value.is_empty() => None,
            Field::Shape(_) => self.is_among_values(text).then_some(Rank::PartOfValue),
            Field::Attribute(_) => self.is_among_values(text).then_some(Rank::Anywhere),
        }
    }

    /// Numbers match whole, so that `axis=1` does not find `axis=10`, nor `56` find `256`.
    fn is_among_values(&self, text: &str) -> bool {
        let finder = &self.finders[self.finders.len() - 1];
        let continues = |c: char| c.is_ascii_digit() || c == '.';
        finder.find_iter(text.as_bytes()).any(|start| {
            let (before, after) = (&text[..start], &text[start + self.value.len()..]);
            let cuts_start = before.ends_with(|c: char| c.is_alphanumeric() || c == '.' || c == '-');
            let cuts_end = self.value.ends_with(continues) && after.starts_with(continues);
            !cuts_start && !cuts_end
        })
    }
}
