//! What inference learnt about each op, for the checks and the diagrams to read.

use super::{Axis, Dim, Shape};
use crate::model::{AxisFunction, AxisSpan, Binary, Broadcast, Clash, Plan, Reduction, TensorId};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub reach: Reach,
    /// Set where operands of different shapes meet, even if none is stretched.
    pub broadcast: Option<Box<BroadcastFact>>,
    /// Set for an op that reduces or normalises along axes.
    pub axes: Option<Box<AxesFact>>,
    /// Why the op cannot run.
    pub conflict: Option<Box<Conflict>>,
    /// Equalities that hold for some input sizes only.
    pub needs: Vec<Need>,
    /// Multiply-accumulates of its convolutions and matrix products, as factors to multiply, one list per step.
    pub(super) work: Vec<Vec<Dim>>,
    /// What a late lowering chose.
    pub(super) plan: Option<Box<Plan>>,
}

impl Facts {
    /// Multiply-accumulates of its convolutions and matrix products.
    pub fn multiply_accumulates(&self) -> Dim {
        self.work.iter().fold(0.into(), |total: Dim, factors| total + Dim::product(factors))
    }

    /// The broadcast, if it stretches an operand or fails: that is when the op gets a badge.
    pub fn stretching(&self) -> Option<&BroadcastFact> {
        self.broadcast.as_deref().filter(|fact| fact.stretches() || fact.clash.is_some())
    }
}

/// Whether an op runs at the current input sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    #[default]
    Always,
    /// In a branch that values decide.
    Sometimes,
    Never,
}

#[derive(Clone, Debug)]
pub struct BroadcastFact {
    pub kind: BroadcastKind,
    pub rule: Broadcast,
    pub operands: Vec<Aligned>,
    /// The number of columns that the operands are aligned in.
    pub rank: usize,
    /// None where they clash.
    pub result: Option<Shape>,
    /// The first column whose sizes cannot meet.
    pub clash: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BroadcastKind {
    Elementwise(Binary),
    /// The second operand is the shape asked for.
    Expand,
    /// The operands are the batch axes of a matrix product.
    MatMulBatch,
}

/// One operand of a broadcast, placed in the result's columns.
#[derive(Clone, Debug)]
pub struct Aligned {
    /// None for an attribute.
    pub tensor: Option<TensorId>,
    pub shape: Shape,
    /// The column of its first axis.
    pub offset: usize,
    /// The columns along which it is repeated, including those it has no axis in.
    pub stretched: Vec<usize>,
    /// Its values do not depend on the model's inputs.
    pub is_constant: bool,
}

impl Aligned {
    pub fn axis_at(&self, column: usize) -> Option<&Axis> {
        self.shape.get(column.checked_sub(self.offset)?)
    }

    pub fn is_scalar(&self) -> bool {
        self.shape.sizes().all(|size| size.is(1))
    }
}

/// How much attention a broadcast deserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Only scalars and constants, such as a bias, are stretched.
    Quiet,
    /// An activation is stretched.
    Plain,
    /// Several operands are stretched, so the result outgrows each, or they clash.
    Strong,
}

impl BroadcastFact {
    pub fn stretches(&self) -> bool {
        self.operands.iter().any(|operand| !operand.stretched.is_empty())
    }

    /// Whether no operand has the result's size.
    pub fn outgrows_operands(&self) -> bool {
        self.kind != BroadcastKind::Expand && self.operands.iter().all(|operand| !operand.stretched.is_empty())
    }

    pub fn strength(&self) -> Strength {
        let data = if self.kind == BroadcastKind::Expand { &self.operands[..1] } else { &self.operands[..] };
        if self.clash.is_some() || self.outgrows_operands() {
            Strength::Strong
        } else if data
            .iter()
            .any(|operand| !operand.stretched.is_empty() && !operand.is_constant && !operand.is_scalar())
        {
            Strength::Plain
        } else {
            Strength::Quiet
        }
    }
}

#[derive(Clone, Debug)]
pub struct AxesFact {
    pub kind: AxesKind,
    pub input: Option<TensorId>,
    /// The shape that the axes index.
    pub shape: Option<Shape>,
    pub source: AxesSource,
    /// As the file gives them; empty where it gives none, and None where their values are unknown.
    pub written: Option<Vec<i64>>,
    /// The axes that it works along, ascending, each once, without any that are out of range.
    pub resolved: Vec<usize>,
    /// The result has as many axes as the input.
    pub keeps_rank: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxesKind {
    Reduce(Reduction),
    Along(AxisFunction, AxisSpan),
    TopK,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxesSource {
    /// An attribute, or nothing at all.
    Attribute,
    Constant(TensorId),
    /// Computed by ops from constants and sizes, so that a converter could fold them.
    Computed(TensorId),
    /// They depend on the values fed to the model.
    Runtime(TensorId),
}

impl AxesFact {
    /// The first written axis that the input does not have.
    pub fn out_of_range(&self) -> Option<i64> {
        let shape = self.shape.as_ref()?;
        // Runtimes treat a scalar as having one axis here.
        self.written.as_ref()?.iter().copied().find(|&axis| super::position(axis, shape.len().max(1)).is_none())
    }
}

#[derive(Clone, Debug)]
pub struct Conflict {
    pub clash: Clash,
    /// What does not fit, as a clause: "the input has 3 channels, but the filter takes 4".
    pub detail: String,
    /// The sizes that disagree, where the fault is of that kind. For element types, the operands with no size.
    pub sides: Vec<Side>,
    /// It is a condition peculiar to this op, so what runtimes say of the usual clash of this kind does not apply.
    pub is_peculiar: bool,
}

/// One of the sizes in a [`Conflict`].
#[derive(Clone, Debug)]
pub struct Side {
    /// The operand that has it; None for an attribute.
    pub tensor: Option<TensorId>,
    pub axis: Axis,
}

/// Two sizes that must be equal for the op to run, and might be.
#[derive(Clone, Debug)]
pub struct Need {
    pub clash: Clash,
    pub sizes: [Dim; 2],
}
