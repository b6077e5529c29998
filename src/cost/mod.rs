//! What a model costs at the current input sizes: parameters, multiply-accumulates and activation bytes.
//!
//! An amount that cannot be worked out is never taken as zero. It is counted as missing, and a sum that lacks some is
//! a lower bound.

mod amount;
mod parameters;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{AddAssign, Index};

use itertools::Itertools;

pub use amount::Amount;
pub(crate) use parameters::{MOST_PREPARATIONS, is_parameter};
pub use table::{Breakdown, Row};

use crate::analysis::Analysis;
use crate::model::{Category, Lowering, OpId, Semantics, TensorId};
use crate::report::counted;
use crate::shapes::{Dependence, Dim, Reach, Role, Symbol, SymbolSource};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Measure {
    Parameters,
    #[default]
    MultiplyAccumulates,
    ActivationBytes,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Parameters, Self::MultiplyAccumulates, Self::ActivationBytes];

    pub fn title(self) -> &'static str {
        match self {
            Self::Parameters => "Parameters",
            Self::MultiplyAccumulates => "Multiply-adds",
            Self::ActivationBytes => "Activations",
        }
    }
}

/// Of one op, or of several together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Cost {
    /// Elements of weights. One that several ops share counts at the first.
    pub parameters: Amount,
    /// Of convolutions and matrix products, also those inside recurrent layers and attention.
    pub multiply_accumulates: Amount,
    /// Of the results that depend on the inputs' values. The sum is what a run writes, not its peak memory.
    pub activation_bytes: Amount,
}

impl Cost {
    /// `25.6 M`, `≥ 4.10 GB`, or `?`.
    pub fn text(&self, measure: Measure) -> String {
        self[measure].abbreviated(if measure == Measure::ActivationBytes { "B" } else { "" })
    }
}

impl Index<Measure> for Cost {
    type Output = Amount;

    fn index(&self, measure: Measure) -> &Amount {
        match measure {
            Measure::Parameters => &self.parameters,
            Measure::MultiplyAccumulates => &self.multiply_accumulates,
            Measure::ActivationBytes => &self.activation_bytes,
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.parameters += other.parameters;
        self.multiply_accumulates += other.multiply_accumulates;
        self.activation_bytes += other.activation_bytes;
    }
}

/// Index it by op.
#[derive(Debug)]
pub struct Costs {
    ops: Vec<Cost>,
    pub total: Cost,
    /// What the figures assume and what they leave out, a sentence each.
    pub caveats: Vec<String>,
    /// An open batch size was counted as 1.
    pub is_per_sample: bool,
    /// Entering input sizes would let more be counted.
    pub has_open_sizes: bool,
}

impl Index<OpId> for Costs {
    type Output = Cost;

    fn index(&self, op: OpId) -> &Cost {
        &self.ops[op.index()]
    }
}

impl Costs {
    pub fn of(analysis: &Analysis) -> Self {
        let mut counter = Counter::new(analysis);
        let mut ops: Vec<_> = analysis.model.op_ids().map(|op| counter.cost(op)).collect();
        for (op, count) in parameters::by_reader(analysis) {
            ops[op.index()].parameters += count;
        }
        let mut costs = Self {
            ops,
            total: Cost::default(),
            caveats: counter.caveats(),
            is_per_sample: !counter.assumed.is_empty(),
            has_open_sizes: !counter.open.is_empty(),
        };
        costs.total = costs.sum(analysis.model.op_ids());
        costs
    }

    pub fn sum(&self, ops: impl IntoIterator<Item = OpId>) -> Cost {
        let mut sum = Cost::default();
        ops.into_iter().for_each(|op| sum += self[op]);
        sum
    }

    /// One measure by op, for colouring the graph.
    pub fn heat(&self, measure: Measure) -> impl Iterator<Item = u64> + '_ {
        self.ops.iter().map(move |cost| cost[measure].known)
    }
}

/// Works out each op's cost, and remembers why any could not be.
struct Counter<'a> {
    analysis: &'a Analysis,
    assumed: BTreeSet<String>,
    open: BTreeSet<String>,
    uncounted: BTreeMap<&'a str, usize>,
    unsized_ops: BTreeSet<OpId>,
}

impl<'a> Counter<'a> {
    fn new(analysis: &'a Analysis) -> Self {
        let (assumed, open, uncounted, unsized_ops) = Default::default();
        Self { analysis, assumed, open, uncounted, unsized_ops }
    }

    fn cost(&mut self, op: OpId) -> Cost {
        let Analysis { model, shapes, .. } = self.analysis;
        let mut cost = Cost::default();
        if shapes[op].reach == Reach::Never || matches!(model[op].lowering, Lowering::Marker) {
            return cost;
        }
        cost.multiply_accumulates = self.multiply_accumulates(op);
        for output in model[op].output_tensors() {
            let info = &shapes[output];
            if info.dependence == Dependence::Values && info.is_followed() {
                cost.activation_bytes += self.bytes(op, output).into();
            }
        }
        cost
    }

    fn multiply_accumulates(&mut self, op: OpId) -> Amount {
        let Analysis { model, shapes, .. } = self.analysis;
        let layers = || self.analysis.steps(op).iter().filter(|step| step.category() == Category::Layer);
        let is_blind = shapes[op].conflict.is_some()
            || model[op].input_tensors().chain(model[op].output(0)).any(|tensor| shapes[tensor].shape.is_none());
        let has_no_formula = match shapes.plan(model, op) {
            Some(plan) => plan.work.is_none() && layers().any(|step| matches!(step, Semantics::Formula { .. })),
            None => true,
        };
        if is_blind && layers().next().is_some() && !has_no_formula {
            self.unsized_ops.insert(op);
            return Amount::MISSING;
        }
        let mut amount = Amount::from(self.value(op, &shapes[op].multiply_accumulates()));
        if has_no_formula {
            *self.uncounted.entry(model[op].title()).or_default() += 1;
            amount += Amount::MISSING;
        }
        amount
    }

    fn bytes(&mut self, op: OpId, tensor: TensorId) -> Option<u64> {
        let info = &self.analysis.shapes[tensor];
        let Some((shape, dtype)) = info.shape.as_ref().zip(info.dtype) else {
            self.unsized_ops.insert(op);
            return None;
        };
        let sizes = shape.sizes().map(|size| self.value(op, size)).collect_vec();
        dtype.byte_length(sizes.into_iter().try_fold(1u64, |count, size| count.checked_mul(size?))?)
    }

    /// An open batch counts as 1, as it does in published figures. Any other open size leaves the value unknown.
    fn value(&mut self, op: OpId, size: &Dim) -> Option<u64> {
        let shapes = &self.analysis.shapes;
        let is_batch = |symbol: &Symbol| match symbol.source {
            SymbolSource::Input { tensor, axis } => {
                shapes[tensor].shape.as_ref().and_then(|shape| shape.get(axis)?.role) == Some(Role::Batch)
            }
            SymbolSource::Fresh(_) => false,
        };
        for symbol in size.symbols() {
            let names = if is_batch(&symbol) { &mut self.assumed } else { &mut self.open };
            if matches!(symbol.source, SymbolSource::Input { .. }) && !names.contains(&symbol.name) {
                names.insert(symbol.name.clone());
            }
        }
        if size.is_unknown() || size.why_unknown().is_some() {
            self.unsized_ops.insert(op);
        }
        u64::try_from(size.evaluate(&|symbol| is_batch(symbol).then_some(1))?).ok()
    }

    fn caveats(&self) -> Vec<String> {
        const MOST_NAMES: usize = 6;
        fn list(names: impl ExactSizeIterator<Item = impl std::fmt::Display>) -> String {
            let more = if names.len() > MOST_NAMES { " and others" } else { "" };
            names.take(MOST_NAMES).join(", ") + more
        }
        let uncounted = self.uncounted.iter().map(|(name, count)| format!("{count} {name}"));
        let has_bodies = self.analysis.model.op_ids().flat_map(|op| self.analysis.steps(op)).any(|step| {
            matches!(
                step,
                Semantics::If { .. } | Semantics::Loop { .. } | Semantics::While { .. } | Semantics::Scan { .. }
            )
        });
        let caveats = [
            (!self.open.is_empty(), format!("Enter a size for {} to count the rest.", list(self.open.iter()))),
            (!self.assumed.is_empty(), format!("Counted with {} = 1.", list(self.assumed.iter()))),
            (!self.uncounted.is_empty(), format!("Multiply-adds are not counted for {}.", list(uncounted))),
            (!self.unsized_ops.is_empty(), format!("Sizes are unknown at {}.", counted(self.unsized_ops.len(), "op"))),
            (has_bodies, "A loop's body counts once, and so does each branch that may run.".to_owned()),
        ];
        caveats.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }
}
