//! What each op does and which tensors are activations, even below a fault, where inference has stopped.
//!
//! A model that fails is the one most often compared, and its ops must still look like their partners.

use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::model::{Category, Form, Lowering, OpId, Plan, Semantics, TensorId};
use crate::shapes::Dependence;

pub(super) struct Reading<'a> {
    pub analysis: &'a Analysis,
    /// For ops whose meaning was to be chosen by shapes that are unknown.
    stand_ins: FxHashMap<OpId, Plan>,
    activations: Vec<bool>,
}

impl<'a> Reading<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        let Analysis { model, shapes, .. } = analysis;
        let unplanned = model.op_ids().filter(|&op| shapes.plan(model, op).is_none());
        let mut reading = Self {
            analysis,
            stand_ins: unplanned.filter_map(|op| Some((op, stand_in(analysis, op)?))).collect(),
            activations: model.tensor_ids().map(|tensor| shapes[tensor].dependence == Dependence::Values).collect(),
        };
        for (id, op) in
            model.op_ids().zip(&model.ops).filter(|(_, op)| op.subgraphs.is_empty() && !op.inputs.is_empty())
        {
            let gives_sizes = matches!(reading.steps(id), [Semantics::ShapeOf { .. }, ..] | [Semantics::Sizes { .. }]);
            let is_marker = matches!(op.lowering, Lowering::Marker);
            if !is_marker && (gives_sizes || !op.input_tensors().any(|tensor| reading.is_activation(tensor))) {
                op.output_tensors().for_each(|tensor| reading.activations[tensor.index()] = false);
            }
        }
        reading
    }

    pub fn steps(&self, op: OpId) -> &[Semantics] {
        self.stand_ins.get(&op).map_or_else(|| self.analysis.steps(op), |plan| &plan.steps)
    }

    /// The step that gives an op its category.
    pub fn main_step(&self, op: OpId) -> Option<&Semantics> {
        self.steps(op).iter().min_by_key(|step| step.category())
    }

    pub fn category(&self, op: OpId) -> Category {
        self.main_step(op).map_or(Category::Other, Semantics::category)
    }

    pub fn is_activation(&self, tensor: TensorId) -> bool {
        self.activations[tensor.index()]
    }
}

/// What the op would be if its unknown operands were images, or failing that of any lower rank.
fn stand_in(Analysis { model, shapes, .. }: &Analysis, op: OpId) -> Option<Plan> {
    let Lowering::Late(choose) = &model[op].lowering else { return None };
    let form = |tensor: TensorId, rank: usize| {
        let form = shapes[tensor].form();
        Form { sizes: form.sizes.or_else(|| Some(vec![None; rank])), ..form }
    };
    (1..=4).rev().find_map(|rank| {
        let forms =
            model[op].inputs.iter().map(|port| port.tensor.map(|tensor| form(tensor, rank)).unwrap_or_default());
        choose(&forms.collect::<Vec<_>>())
    })
}
