//! What still holds when a tensor may be either of two: after a branch, around a loop, or among a list's items.

use std::sync::Arc;

use super::{Axis, Dim, Info, Sequence, Shape, Unknown, Value};

impl Info {
    /// Sizes that differ become [`Dim::UNKNOWN`]; ranks that differ make the shape unknown for this reason.
    pub(super) fn join(&self, other: &Info, unknown: Unknown) -> Info {
        let pair = self.shape.as_ref().zip(other.shape.as_ref()).filter(|(a, b)| a.len() == b.len());
        let shape: Option<Shape> = pair.map(|(a, b)| a.iter().zip(b.iter()).map(|(a, b)| join_axes(a, b)).collect());
        let values =
            self.values.as_ref().zip(other.values.as_ref()).filter(|_| pair.is_some_and(|(a, b)| a.has_same_sizes(b)));
        let sequence = self.sequence.as_ref().zip(other.sequence.as_ref()).map(|(a, b)| Arc::new(a.join(b, unknown)));
        Info {
            dtype: self.dtype.or(other.dtype),
            unknown: (shape.is_none() && sequence.is_none()).then(|| self.unknown.or(other.unknown).unwrap_or(unknown)),
            shape,
            values: values.map(|(a, b)| a.iter().zip(b.iter()).map(|(a, b)| join_values(a, b)).collect()),
            layout: self.layout.or(other.layout),
            dependence: self.dependence.max(other.dependence),
            basis: self.basis.max(other.basis),
            sequence,
        }
    }

    /// Whether all that this says of a tensor is also true of `other`. Sizes in `loose` stand for any size.
    pub(super) fn covers(&self, other: &Info, is_loose: &impl Fn(&Dim) -> bool) -> bool {
        let size_covers = |own: &Dim, theirs: &Dim| is_loose(own) || own.is_same(theirs);
        let shape_covers = match (&self.shape, &other.shape) {
            (Some(own), Some(theirs)) => {
                own.len() == theirs.len() && own.sizes().zip(theirs.sizes()).all(|(a, b)| size_covers(a, b))
            }
            (own, _) => own.is_none(),
        };
        let values_cover = self.values.as_ref().is_none_or(|own| {
            let value_covers =
                |(position, own): (usize, &Value)| match (own, other.values.as_ref().and_then(|all| all.get(position)))
                {
                    _ if own.is_unknown() => true,
                    (Value::Int(own), Some(Value::Int(theirs))) if is_loose(&own.size) => theirs.is_non_negative(),
                    (_, theirs) => theirs.is_some_and(|theirs| are_same(own, theirs)),
                };
            own.iter().enumerate().all(value_covers)
        });
        let sequence_covers = match (&self.sequence, &other.sequence) {
            (Some(own), Some(theirs)) => {
                size_covers(&own.length, &theirs.length)
                    && own
                        .items
                        .iter()
                        .flatten()
                        .enumerate()
                        .all(|(at, item)| item.covers(theirs.item_at(at), is_loose))
                    && (theirs.length.is(0) || own.item.covers(&theirs.item, is_loose))
            }
            (own, _) => own.is_none(),
        };
        shape_covers && values_cover && sequence_covers
    }
}

impl Sequence {
    fn item_at(&self, position: usize) -> &Info {
        self.items.as_ref().and_then(|items| items.get(position)).unwrap_or(&self.item)
    }

    fn join(&self, other: &Sequence, unknown: Unknown) -> Sequence {
        let item = match (self.length.is(0), other.length.is(0)) {
            (true, _) => other.item.clone(),
            (_, true) => self.item.clone(),
            _ => self.item.join(&other.item, unknown),
        };
        let length = if self.length.is_same(&other.length) { self.length.clone() } else { Dim::UNKNOWN };
        Sequence { length, item, items: None }
    }
}

fn join_axes(a: &Axis, b: &Axis) -> Axis {
    if a.size.is_same(&b.size) { a.clone() } else { a.resized(Dim::UNKNOWN) }
}

fn join_values(a: &Value, b: &Value) -> Value {
    if are_same(a, b) { a.clone() } else { Value::unknown() }
}

fn are_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.size.is_same(&b.size),
        (Value::Float(a), Value::Float(b)) => a == b,
        _ => false,
    }
}
