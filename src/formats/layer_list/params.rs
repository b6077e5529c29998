//! Layer parameters, described by one short word each.
//!
//! A word is `[key:]name[kind][=default]`. The default is a number, or the name of an earlier parameter; without one it
//! is zero or empty. The kinds:
//!
//! | Suffix | Value |
//! |---|---|
//! | none | an integer |
//! | `{a,b,7:c}` | an integer with named values, counted from 0 or from the last number given |
//! | `.` | a float |
//! | `$` | text |
//! | `[]`, `[.]` | any number of integers or floats, after their count |
//! | `[3]` | that many integers |
//! | `[pairs]` | pairs of integers, after their count |
//! | `[rest]` | all the integers that are left |

use crate::model::{Attribute, AttributeValue};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float,
    Text,
    Ints,
    Floats,
    Fixed(usize),
    Pairs,
    Rest,
}

#[derive(Debug)]
pub struct Field {
    /// None in a format whose parameters go by position.
    pub key: Option<i32>,
    pub name: &'static str,
    pub kind: Kind,
    members: &'static str,
    default: &'static str,
}

impl Field {
    pub fn parse_all(words: &'static str) -> impl Iterator<Item = Self> {
        words.split_ascii_whitespace().map(Self::parse)
    }

    fn parse(word: &'static str) -> Self {
        let (word, default) = word.split_once('=').unwrap_or((word, ""));
        let (word, suffix) = word.split_at(word.find(['{', '.', '$', '[']).unwrap_or(word.len()));
        let (key, name) = word.split_once(':').map_or((None, word), |(key, name)| (key.parse().ok(), name));
        let kind = match suffix {
            "." => Kind::Float,
            "$" => Kind::Text,
            "[]" => Kind::Ints,
            "[.]" => Kind::Floats,
            "[pairs]" => Kind::Pairs,
            "[rest]" => Kind::Rest,
            _ => suffix.trim_matches(['[', ']']).parse().map_or(Kind::Int, Kind::Fixed),
        };
        let members = suffix.strip_prefix('{').unwrap_or_default().trim_end_matches('}');
        Self { key, name, kind, members, default }
    }

    /// The value that the runtime takes where the file gives none.
    pub fn default(&self, earlier: &Params) -> AttributeValue {
        let int = || self.default.parse().unwrap_or_else(|_| earlier.int(self.default));
        match self.kind {
            Kind::Int => AttributeValue::Int(int()),
            Kind::Float => AttributeValue::Float(self.default.parse().unwrap_or_default()),
            Kind::Text => AttributeValue::Text("".into()),
            Kind::Fixed(count) => AttributeValue::Ints(vec![int(); count]),
            Kind::Floats => AttributeValue::Floats(Vec::new()),
            Kind::Ints | Kind::Pairs | Kind::Rest => AttributeValue::Ints(Vec::new()),
        }
    }

    /// The name of an enum's value.
    pub fn member(&self, value: i64) -> Option<&'static str> {
        let mut number = -1;
        self.members.split_terminator(',').find_map(|member| {
            let (stated, name) = member.split_once(':').unwrap_or(("", member));
            number = stated.parse().unwrap_or(number + 1);
            (number == value).then_some(name)
        })
    }

    pub fn attribute(&self, value: &AttributeValue) -> Attribute {
        let member = value.int().and_then(|value| self.member(value));
        Attribute::new(self.name, member.map_or_else(|| value.clone(), |name| AttributeValue::Text(name.into())))
    }
}

/// The value of each parameter of a layer, defaults included. Integers fit 32 bits. A name that the layer lacks reads
/// as zero or empty, so that related layers can share their code.
#[derive(Debug, Default)]
pub struct Params(Vec<(&'static Field, AttributeValue)>);

impl Params {
    pub fn push(&mut self, field: &'static Field, value: AttributeValue) {
        self.0.push((field, value));
    }

    fn entry(&self, name: &str) -> Option<&(&'static Field, AttributeValue)> {
        self.0.iter().find(|(field, _)| field.name == name)
    }

    fn get(&self, name: &str) -> Option<&AttributeValue> {
        self.entry(name).map(|(_, value)| value)
    }

    pub fn int(&self, name: &str) -> i64 {
        self.get(name).and_then(AttributeValue::int).unwrap_or_default()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.int(name) != 0
    }

    pub fn float(&self, name: &str) -> f64 {
        self.get(name).and_then(AttributeValue::float).unwrap_or_default()
    }

    pub fn ints(&self, name: &str) -> &[i64] {
        self.get(name).and_then(AttributeValue::ints).unwrap_or_default()
    }

    /// The length of a list of floats.
    pub fn count(&self, name: &str) -> i64 {
        self.get(name).and_then(AttributeValue::floats).map_or(0, |values| values.len() as i64)
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).and_then(AttributeValue::text).unwrap_or_default()
    }

    /// The name of an enum parameter's value; None for a value that has none.
    pub fn member(&self, name: &str) -> Option<&'static str> {
        let (field, value) = self.entry(name)?;
        field.member(value.int()?)
    }
}
