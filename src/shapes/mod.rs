//! Infers every tensor's shape, as expressions over the inputs' symbols, and records facts about each op.
//!
//! Exporters compute shapes inside the graph: `Shape`, `Gather` and `Concat` build the target of a `Reshape`. So the
//! values of small tensors are followed too, with the same symbols. An op that cannot run records a [`Conflict`] and
//! gives unknown results, so that what lies downstream stays quiet.

mod dim;
mod engine;
mod facts;
mod info;
mod inputs;
mod join;
mod order;
mod rules;
mod step;
mod value;

pub use dim::{Dim, Symbol, SymbolSource};
pub use facts::*;
pub use info::*;
pub use inputs::{InputSizes, InputSizesError};
pub use value::Value;

use crate::model::{Category, DeclaredDim, Lowering, Model, OpId, Plan, Semantics, TensorId};

/// The result of [`infer`]. Index it by tensor for an [`Info`], or by op for its [`Facts`].
#[derive(Debug)]
pub struct Inference {
    tensors: Vec<Info>,
    ops: Vec<Facts>,
    origins: Vec<Origin>,
    cyclic: Vec<OpId>,
    /// An input has a size other than the one the file fixes, so the file's other shapes no longer apply.
    departs_from_file: bool,
}

/// Infers shapes at the given input sizes. Names in `sizes` that the model lacks are ignored; see [`InputSizes::check`].
pub fn infer(model: &Model, sizes: &InputSizes) -> Inference {
    engine::Engine::new(model, sizes).run()
}

impl Inference {
    /// The op's steps, with a late lowering's choice made. None for an op that is not understood or only a marker.
    pub fn plan<'a>(&'a self, model: &'a Model, op: OpId) -> Option<&'a Plan> {
        match &model[op].lowering {
            Lowering::Plan(plan) => Some(plan),
            _ => self[op].plan.as_deref(),
        }
    }

    pub fn steps<'a>(&'a self, model: &'a Model, op: OpId) -> &'a [Semantics] {
        self.plan(model, op).map_or(&[], |plan| &plan.steps)
    }

    pub fn category(&self, model: &Model, op: OpId) -> Category {
        self.steps(model, op).iter().map(Semantics::category).min().unwrap_or(Category::Other)
    }

    pub fn origin(&self, id: OriginId) -> &Origin {
        &self.origins[id.0 as usize]
    }

    /// Where an axis's size was decided, then where the size it was computed from was, back to the start.
    pub fn history(&self, axis: &Axis) -> impl Iterator<Item = OriginId> + use<'_> {
        std::iter::successors(axis.origin, |&id| self.origin(id).parent)
    }

    /// Ops that read a tensor which depends on their own result.
    pub fn cyclic_ops(&self) -> &[OpId] {
        &self.cyclic
    }

    /// Whether the file declares a rank or a fixed size for this op result that inference contradicts.
    pub fn contradicts_declared(&self, model: &Model, tensor: TensorId) -> bool {
        let (Some(declared), Some(shape)) = (&model[tensor].shape, &self[tensor].shape) else { return false };
        let differs =
            |(declared, size): (&DeclaredDim, &Dim)| declared.fixed().zip(size.int()).is_some_and(|(a, b)| a != b);
        !self.departs_from_file && (declared.len() != shape.len() || declared.iter().zip(shape.sizes()).any(differs))
    }
}

impl std::ops::Index<TensorId> for Inference {
    type Output = Info;

    fn index(&self, tensor: TensorId) -> &Info {
        &self.tensors[tensor.index()]
    }
}

impl std::ops::Index<OpId> for Inference {
    type Output = Facts;

    fn index(&self, op: OpId) -> &Facts {
        &self.ops[op.index()]
    }
}
