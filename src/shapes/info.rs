//! What is known of one tensor.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use itertools::Itertools;

use super::{Dim, Value};
use crate::model::{DType, Form, Layout, Model, OpId, TensorId};

#[derive(Clone, Debug, Default)]
pub struct Info {
    pub dtype: Option<DType>,
    /// None where even the rank is unknown; `unknown` then says why.
    pub shape: Option<Shape>,
    /// Every element of a small tensor, in row-major order.
    pub values: Option<Arc<[Value]>>,
    pub layout: Option<Layout>,
    pub dependence: Dependence,
    pub unknown: Option<Unknown>,
    pub basis: Basis,
    /// Set for a list of tensors, which has no shape of its own.
    pub sequence: Option<Arc<Sequence>>,
}

impl Info {
    pub fn rank(&self) -> Option<usize> {
        self.shape.as_ref().map(|shape| shape.len())
    }

    /// Whether it is a tensor that should have a shape: no list, map or handle, and no output for training only.
    pub fn is_followed(&self) -> bool {
        self.sequence.is_none() && self.unknown.is_none_or(|unknown| unknown.reason != Reason::NotFollowed)
    }

    /// The elements, where all are plain integers.
    pub fn ints(&self) -> Option<Vec<i64>> {
        self.values.as_ref()?.iter().map(Value::int).collect()
    }

    /// What a late lowering may know of it.
    pub fn form(&self) -> Form {
        let sizes = self.shape.as_ref().map(|shape| shape.sizes().map(Dim::int).collect());
        Form { present: true, dtype: self.dtype, layout: self.layout, sizes, ints: self.ints() }
    }

    /// Why the shape, or a size in it, does not follow from the inputs' sizes.
    pub fn why_unknown(&self) -> Option<Unknown> {
        self.unknown.or_else(|| self.shape.as_ref()?.iter().find_map(|axis| axis.size.why_unknown()))
    }

    /// `[2, 3]` for a vector and `0.5` for a scalar; None where an element is unknown.
    pub fn values_text(&self) -> Option<String> {
        let values = self.values.as_ref().filter(|values| !values.iter().any(Value::is_unknown))?;
        let listed = values.iter().join(", ");
        Some(if self.rank() == Some(0) { listed } else { format!("[{listed}]") })
    }

    /// `[batch, 3, 224, 224]`, or `?` where the rank is unknown.
    pub fn shape_text(&self) -> String {
        match (&self.sequence, &self.shape) {
            (Some(sequence), _) => format!("sequence of {} × {}", sequence.length, sequence.item.shape_text()),
            (_, Some(shape)) => shape.to_string(),
            _ => "?".to_owned(),
        }
    }
}

impl<S: Into<Shape>> From<S> for Info {
    fn from(shape: S) -> Self {
        Self { shape: Some(shape.into()), ..Self::default() }
    }
}

/// What a tensor's values depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    /// Constants only.
    #[default]
    Nothing,
    /// The inputs' sizes: this is shape arithmetic.
    Sizes,
    /// The inputs' values: this is an activation.
    Values,
}

/// What a shape rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    #[default]
    Inferred,
    /// Inferred from a shape that was only declared.
    FromDeclared,
    /// Taken from the file, because inference could not tell.
    Declared,
}

#[derive(Clone, Debug)]
pub struct Sequence {
    pub length: Dim,
    /// What holds for every item.
    pub item: Info,
    /// Each item, where there are few and their number is known.
    pub items: Option<Vec<Info>>,
}

/// Where knowledge stopped, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    pub place: Place,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Op(OpId),
    /// A tensor that no op writes.
    Tensor(TensorId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NoRule,
    /// The op cannot run on its operands.
    Failed,
    DependsOnValues,
    BranchesDiffer,
    ChangesInLoop,
    TooComplex,
    /// An axis is dropped only if its size, which is open, is 1.
    RankOpen,
    /// An input or a constant whose shape the file does not give.
    Undeclared,
    NoSource,
    Cycle,
    /// A map, a handle, or an output that only training uses.
    NotFollowed,
}

impl Unknown {
    /// A sentence for the user.
    pub fn explain(&self, model: &Model) -> String {
        // Every tensor downstream repeats this, so an outsize name is cut.
        let subject = match self.place {
            Place::Op(op) => format!("{:.200} \"{:.400}\"", model[op].title(), model.op_label(op)),
            Place::Tensor(tensor) => format!("\"{:.400}\"", model[tensor].name),
        };
        match self.reason {
            Reason::NoRule => format!("There is no shape rule for {subject}."),
            Reason::Failed => format!("{subject} cannot run on its operands."),
            Reason::DependsOnValues => format!("The size that {subject} gives depends on values, not only on sizes."),
            Reason::BranchesDiffer => format!("The branches of {subject} give different shapes."),
            Reason::ChangesInLoop => format!("The shape changes from one iteration of {subject} to the next."),
            Reason::TooComplex => format!("The size that {subject} gives has no short formula. Enter the input sizes."),
            Reason::RankOpen => format!("{subject} drops an axis only if its size, which is open, is 1."),
            Reason::Undeclared => format!("The file gives no shape for {subject}."),
            Reason::NoSource => format!("Nothing in the file provides {subject}."),
            Reason::Cycle => format!("{subject} depends on its own result."),
            Reason::NotFollowed => format!("This result of {subject} is not a tensor that inference follows."),
        }
    }
}

/// The axes of a tensor, outermost first. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Shape(Arc<[Axis]>);

impl Shape {
    pub fn sizes(&self) -> impl DoubleEndedIterator<Item = &Dim> + ExactSizeIterator + Clone {
        self.iter().map(|axis| &axis.size)
    }

    /// The sizes, where all are plain numbers.
    pub fn fixed(&self) -> Option<Vec<i64>> {
        self.sizes().map(Dim::int).collect()
    }

    pub fn element_count(&self) -> Dim {
        Dim::product(self.sizes())
    }

    /// The position of an axis that may count from the end.
    pub fn position(&self, axis: i64) -> Option<usize> {
        position(axis, self.len())
    }

    pub fn has_same_sizes(&self, other: &Shape) -> bool {
        self.len() == other.len() && self.sizes().zip(other.sizes()).all(|(a, b)| a.is_same(b))
    }
}

/// The position among `count` of an index that may count from the end.
pub fn position(index: i64, count: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + count as i64 } else { index }).ok().filter(|&position| position < count)
}

impl Deref for Shape {
    type Target = [Axis];

    fn deref(&self) -> &[Axis] {
        &self.0
    }
}

impl From<Vec<Axis>> for Shape {
    fn from(axes: Vec<Axis>) -> Self {
        Self(axes.into())
    }
}

impl<A: Into<Axis>> FromIterator<A> for Shape {
    fn from_iter<I: IntoIterator<Item = A>>(axes: I) -> Self {
        Self(axes.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.sizes().format(", "))
    }
}

/// A size with its meaning and its history. Integer values carry these too, so both survive shape arithmetic.
#[derive(Clone, Debug)]
pub struct Axis {
    pub size: Dim,
    pub role: Option<Role>,
    /// Where the size was decided. Two axes with the same origin are the same axis, wherever they have moved.
    pub origin: Option<OriginId>,
    /// The size was computed from `origin`'s and has no origin of its own yet.
    pub(super) derived: bool,
}

impl Axis {
    /// This axis with another size, remembering where it came from.
    pub(super) fn resized(&self, size: Dim) -> Self {
        if size.is_same(&self.size) { self.clone() } else { Self { size, derived: true, ..self.clone() } }
    }

    pub(super) fn with_role(self, role: impl Into<Option<Role>>) -> Self {
        Self { role: role.into(), ..self }
    }

    /// Sizes of real axes are never negative, even where their formula does not show it.
    pub(super) fn is_non_negative(&self) -> bool {
        (self.origin.is_some() && !self.derived) || self.size.is_at_least(0)
    }
}

impl From<Dim> for Axis {
    fn from(size: Dim) -> Self {
        Self { size, role: None, origin: None, derived: false }
    }
}

impl From<i64> for Axis {
    fn from(size: i64) -> Self {
        Dim::from(size).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Batch,
    Channel,
    Depth,
    Height,
    Width,
    Sequence,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Batch => "batch",
            Self::Channel => "channel",
            Self::Depth => "depth",
            Self::Height => "height",
            Self::Width => "width",
            Self::Sequence => "sequence",
        }
    }
}

/// A position in the list of origins; see [`Inference::origin`](super::Inference::origin).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OriginId(pub(super) u32);

/// The first tensor to have a size: an input, a constant, or the result of the op that computed it.
#[derive(Clone, Debug)]
pub struct Origin {
    pub tensor: TensorId,
    pub axis: usize,
    pub size: Dim,
    /// The size that it was computed from.
    pub parent: Option<OriginId>,
}
