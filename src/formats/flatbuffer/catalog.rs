//! Names for what a FlatBuffer only numbers: enum members, the fields of options tables, and operands.
//!
//! A catalog is TOML with three tables of strings:
//!
//! - `enums`: the storage type, then the members in order. `128=Raster` restarts the numbering.
//! - `tables`: one word per slot, `name:type=default`, or `-` for a slot that is not shown. The type is `i32` and the
//!   default 0 unless given. A type is a scalar, `text`, a vector such as `[i32]`, an enum, or another table, whose
//!   fields are listed in its place.
//! - `ports`: keyed by the op types that share them, the roles of the inputs, then `>` and those of the outputs.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Element, Table, Vector};
use crate::model::{Attribute, AttributeValue, Label, Op, Port, TensorId};

pub struct Catalog {
    enums: FxHashMap<String, Enum>,
    tables: FxHashMap<String, Vec<Field>>,
    ports: FxHashMap<String, [Vec<String>; 2]>,
}

#[derive(Deserialize)]
struct Text {
    enums: FxHashMap<String, String>,
    tables: FxHashMap<String, String>,
    ports: FxHashMap<String, String>,
}

struct Enum {
    storage: String,
    members: FxHashMap<i64, String>,
}

struct Field {
    slot: usize,
    name: String,
    kind: String,
    default: f64,
}

impl Catalog {
    /// Panics on a malformed catalog, which is part of the program.
    pub fn parse(text: &str) -> Self {
        let Text { enums, tables, ports } = toml::from_str(text).expect("a catalog is three tables of strings");
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let roles = ports.iter().flat_map(|(types, roles)| {
            let (inputs, outputs) = roles.split_once('>').unwrap_or((roles, ""));
            words(types).into_iter().map(move |op_type| (op_type, [words(inputs), words(outputs)]))
        });
        Self {
            ports: roles.collect(),
            enums: enums.into_iter().map(|(name, text)| (name, Enum::parse(&text))).collect(),
            tables: tables.into_iter().map(|(name, text)| (name, Field::parse_all(&text))).collect(),
        }
    }

    pub fn member(&'static self, enumeration: &str, value: i64) -> Option<&'static str> {
        self.enums.get(enumeration)?.members.get(&value).map(String::as_str)
    }

    /// The member's name, or the number where it has none.
    pub fn label(&'static self, enumeration: &str, value: i64) -> Label {
        self.member(enumeration, value).map_or_else(|| value.to_string().into(), Cow::Borrowed)
    }

    /// Appends the fields of `table`, which is of the given kind. Absent scalars take their defaults.
    pub fn add_attributes(&'static self, kind: &str, table: Table, attributes: &mut Vec<Attribute>) {
        for field in self.tables.get(kind).into_iter().flatten() {
            if let Some(value) = self.value(field, table) {
                attributes.push(Attribute::new(field.name.as_str(), value));
            } else if self.tables.contains_key(&field.kind)
                && let Some(inner) = table.table(field.slot)
            {
                self.add_attributes(&field.kind, inner, attributes);
            }
        }
    }

    fn value(&'static self, field: &Field, table: Table) -> Option<AttributeValue> {
        let Field { slot, default, .. } = *field;
        let integer = |storage| match storage {
            "i8" => Some(table.get::<i8>(slot).map_or(default as i64, i64::from)),
            "i32" => Some(table.get::<i32>(slot).map_or(default as i64, i64::from)),
            "i64" => Some(table.get(slot).unwrap_or(default as i64)),
            _ => None,
        };
        Some(match field.kind.as_str() {
            "bool" => AttributeValue::Bool(table.get(slot).unwrap_or(default != 0.0)),
            "f32" => AttributeValue::Float(table.get::<f32>(slot).map_or(default, f64::from)),
            "text" => AttributeValue::Text(table.get::<Cow<str>>(slot)?.into_owned().into()),
            "[bool]" => AttributeValue::Ints(list::<bool, _>(table, slot)?),
            "[i32]" => AttributeValue::Ints(list::<i32, _>(table, slot)?),
            "[i64]" => AttributeValue::Ints(list::<i64, _>(table, slot)?),
            "[f32]" => AttributeValue::Floats(list::<f32, _>(table, slot)?),
            "[text]" => AttributeValue::Texts(list::<Cow<str>, _>(table, slot)?),
            kind => match self.enums.get(kind) {
                Some(enumeration) => AttributeValue::Text(self.label(kind, integer(&enumeration.storage)?)),
                None => AttributeValue::Int(integer(kind)?),
            },
        })
    }

    /// Gives an op its inputs and outputs, named by role. The last role serves for all that follow it.
    pub fn connect(&'static self, op: &mut Op, inputs: Vec<Option<TensorId>>, outputs: Vec<Option<TensorId>>) {
        let roles = self.ports.get(op.op_type.as_ref());
        let ports = |side: usize, fallback: &'static str, tensors: Vec<Option<TensorId>>| {
            let roles = roles.map_or(&[][..], |roles| &roles[side]);
            let role = |slot: usize| roles.get(slot).or(roles.last()).map_or(fallback, String::as_str);
            tensors.into_iter().enumerate().map(|(slot, tensor)| Port::new(role(slot), tensor)).collect()
        };
        op.inputs = ports(0, "input", inputs);
        op.outputs = ports(1, "output", outputs);
    }

    /// The names that the catalog uses without defining them: field types, and op types outside the enum `ops`.
    #[cfg(test)]
    pub fn undefined_names(&self, ops: &str) -> Vec<&str> {
        let plain = ["i8", "i32", "i64", "bool", "f32", "text", "[bool]", "[i32]", "[i64]", "[f32]", "[text]"];
        let kinds = self.tables.values().flatten().map(|field| field.kind.as_str());
        let is_type =
            |kind: &&str| plain.contains(kind) || self.enums.contains_key(*kind) || self.tables.contains_key(*kind);
        let is_op = |name: &&str| self.enums[ops].members.values().any(|member| member == name);
        let types = self.ports.keys().map(String::as_str);
        kinds.filter(|kind| !is_type(kind)).chain(types.filter(|name| !is_op(name))).collect()
    }
}

fn list<'a, T: Element<'a> + Into<U>, U>(table: Table<'a>, slot: usize) -> Option<Vec<U>> {
    Some(table.get::<Vector<T>>(slot)?.iter().map(Into::into).collect())
}

impl Enum {
    fn parse(text: &str) -> Self {
        let mut words = text.split_whitespace();
        let storage = words.next().unwrap_or_default().to_owned();
        let members = words.scan(-1, |number, word| {
            let (restart, name) = word.split_once('=').map_or((None, word), |(at, name)| (Some(at), name));
            *number = restart.map_or(*number + 1, |at| at.parse().expect("a member's number is an integer"));
            Some((*number, name.to_owned()))
        });
        Self { storage, members: members.collect() }
    }
}

impl Field {
    fn parse_all(text: &str) -> Vec<Self> {
        let shown = text.split_whitespace().enumerate().filter(|&(_, word)| word != "-");
        let parse = |(slot, word): (usize, &str)| {
            let (word, default) = word.split_once('=').unwrap_or((word, "0"));
            let (name, kind) = word.split_once(':').unwrap_or((word, "i32"));
            let default = default.parse().expect("a default is a number");
            Self { slot, name: name.to_owned(), kind: kind.to_owned(), default }
        };
        shown.map(parse).collect()
    }
}

/// An op's attributes by name, reading as zero or empty where absent, as a missing options table does.
#[derive(Clone, Copy)]
pub struct Options<'a>(pub &'a Op);

impl<'a> Options<'a> {
    pub fn has(self, name: &str) -> bool {
        self.0.attribute(name).is_some()
    }

    pub fn int(self, name: &str) -> i64 {
        self.0.attribute(name).and_then(AttributeValue::int).unwrap_or_default()
    }

    pub fn flag(self, name: &str) -> bool {
        self.int(name) != 0
    }

    pub fn float(self, name: &str) -> f64 {
        self.0.attribute(name).and_then(AttributeValue::float).unwrap_or_default()
    }

    pub fn text(self, name: &str) -> &'a str {
        self.0.attribute(name).and_then(AttributeValue::text).unwrap_or_default()
    }

    pub fn ints(self, name: &str) -> &'a [i64] {
        self.0.attribute(name).and_then(AttributeValue::ints).unwrap_or_default()
    }

    pub fn floats(self, name: &str) -> &'a [f64] {
        self.0.attribute(name).and_then(AttributeValue::floats).unwrap_or_default()
    }

    /// Several integer attributes, in order.
    pub fn each(self, names: &[&str]) -> Vec<i64> {
        names.iter().map(|name| self.int(name)).collect()
    }
}
