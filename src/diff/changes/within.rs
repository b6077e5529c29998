//! Changes within one format, where types, attributes and operands are spelt alike.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Comparer, both, present};
use crate::diff::{A, Aspect, B, Change};
use crate::model::{AttributeValue, DType, OpId, TensorId};
use crate::shapes::Place;

/// Attributes that record where an op came from, and not what it does.
const BOOKKEEPING: [&str; 7] =
    ["op_callstack", "op_namescope", "op_role", "op_role_var", "op_device", "struct_name", "stop_gradient"];
const LONGEST_VALUE: usize = 120;

impl Comparer<'_> {
    /// The type, and the attributes by name.
    pub(super) fn spellings(&self, ids: [OpId; 2]) -> Vec<Change> {
        if self.sides[A][ids[A]].kind != self.sides[B][ids[B]].kind {
            return vec![Change::new(Aspect::Type, "type", self.titles(ids))];
        }
        let ops = both(|which| &self.sides[which].model[ids[which]]);
        if ops[A].attributes == ops[B].attributes {
            return Vec::new();
        }
        let values = ops.map(|op| op.attributes.iter().map(|a| (&*a.name, &a.value)).collect::<FxHashMap<_, _>>());
        let text = |which: usize, name: &str| match values[which].get(name) {
            Some(AttributeValue::Tensor(tensor)) => {
                self.sides[which].analysis.shapes[*tensor].values_text().unwrap_or("tensor".into())
            }
            Some(value) => value.to_string(),
            None => "not set".into(),
        };
        let shorten = |mut text: String| {
            if text.len() > LONGEST_VALUE {
                text.replace_range(text.floor_char_boundary(LONGEST_VALUE).., "...");
            }
            text
        };
        let names = ops.iter().flat_map(|op| &op.attributes).map(|attribute| &*attribute.name).unique();
        let differing = names.filter(|name| !BOOKKEEPING.contains(name)).filter_map(|name| {
            let texts = both(|which| text(which, name));
            (texts[A] != texts[B]).then(|| Change::new(Aspect::Attribute, name, texts.map(shorten)))
        });
        differing.collect()
    }

    /// Each operand's source, or its values.
    pub(super) fn operands(&mut self, ids: [OpId; 2]) -> Vec<Change> {
        let sides = self.sides;
        let ops = both(|which| &sides[which].model[ids[which]]);
        let mut changes = Vec::new();
        for slot in 0..ops[A].inputs.len().max(ops[B].inputs.len()) {
            let role = ops.iter().find_map(|op| op.inputs.get(slot)).map_or("", |port| &port.role);
            let tensors = ops.map(|op| op.input(slot));
            let is_constant = both(|which| tensors[which].is_some_and(|id| sides[which].model[id].constant.is_some()));
            if let (Some(tensors), [true, true]) = (present(tensors), is_constant) {
                let is_index = matches!(sides[A].model[tensors[A]].dtype, Some(DType::Int64 | DType::Int32));
                changes.extend(
                    self.constant(&format!("{} {role}", if is_index { "constant" } else { "weight" }), tensors),
                );
                continue;
            }
            let sources = both(|which| sides[which].source(tensors[which]?));
            let anchors = both(|which| self.matching.anchor(which, sources[which]?));
            // An operand that comes from an added or a removed op is accounted for by that op.
            let is_accounted_for = [A, B].iter().any(|&which| sources[which].is_some() && anchors[which].is_none());
            let results = both(|which| {
                let Some(Place::Op(writer)) = sources[which] else { return None };
                let tensor = tensors[which]?;
                (sides[which].model[tensor].producer == Some(writer)).then(|| sides[which].slots[tensor.index()])
            });
            let is_rewired = anchors[A] != anchors[B] || results[A] != results[B] || is_constant[A] != is_constant[B];
            if tensors[A].is_some() != tensors[B].is_some() || (is_rewired && !is_accounted_for) {
                let names = both(|which| tensors[which].map_or("not given", |id| &sides[which].model[id].name));
                changes.push(Change::new(Aspect::Wiring, &format!("input {role}"), names));
            }
        }
        changes
    }

    fn constant(&mut self, role: &str, ids: [TensorId; 2]) -> Vec<Change> {
        let infos = both(|which| &self.sides[which].analysis.shapes[ids[which]]);
        let tensors = both(|which| &self.sides[which].model[ids[which]]);
        let mut changes = Vec::from_iter(self.stored_type(role, ids));
        if tensors[A].quantization != tensors[B].quantization {
            changes.push(Change::told(Aspect::Weight, format!("{role}: quantisation parameters differ")));
        }
        if tensors[A].shape != tensors[B].shape {
            let texts = present(infos.map(|info| info.values_text().filter(|text| text.len() <= LONGEST_VALUE)));
            let texts = texts.unwrap_or_else(|| infos.map(|info| format!("sized {}", info.shape_text())));
            changes.push(Change::new(Aspect::Weight, role, texts));
        } else if changes.is_empty() || tensors.iter().all(|tensor| tensor.dtype.is_some_and(DType::is_float)) {
            changes.extend(self.values(role, ids));
        }
        changes
    }
}
