//! Compares stored weights with what the graph declares, and reports all that is wrong as one fault at its first layer.

use rustc_hash::FxHashMap;

use crate::model::{Builder, Constant, DType, DeclaredDim, OpId, Problem, Severity, TensorId};

const EXPORT_AGAIN: &str = "Export or download the graph and its weights again, together.";

pub struct Weight {
    pub dtype: DType,
    pub sizes: Vec<i64>,
    pub data: Constant,
}

impl Weight {
    pub fn store(self, builder: &mut Builder, id: TensorId) {
        let tensor = builder.tensor_mut(id);
        tensor.dtype = Some(self.dtype);
        tensor.set_sizes(self.sizes);
        tensor.constant = Some(self.data);
    }
}

pub struct Audit {
    /// Where the weights are, as the subject of a sentence.
    place: String,
    total: usize,
    lacking: Vec<TensorId>,
    /// The offset of the first record that could not be read.
    end: Option<usize>,
    /// Each with the sizes that were found instead.
    differing: Vec<(TensorId, Vec<i64>)>,
    surplus: usize,
}

impl Audit {
    pub fn new(place: &str, total: usize) -> Self {
        Self { place: place.into(), total, lacking: Vec::new(), end: None, differing: Vec::new(), surplus: 0 }
    }

    /// Stores the weight if it has the declared shape.
    pub fn compare(&mut self, builder: &mut Builder, tensor: TensorId, weight: Weight) {
        // Scales and state are often declared as scalars or with open sizes, whatever they come to hold.
        let beyond_one = |sizes: &[i64]| sizes.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
        let declared = builder[tensor].sizes().filter(|sizes| !sizes.is_empty() && !sizes.contains(&0));
        if declared.is_some_and(|declared| beyond_one(&declared) != beyond_one(&weight.sizes)) {
            self.differing.push((tensor, weight.sizes));
        } else {
            weight.store(builder, tensor);
        }
    }

    pub fn lacks(&mut self, tensor: TensorId) {
        self.lacking.push(tensor);
    }

    pub fn cut_short(&mut self, tensors: &[TensorId], offset: usize) {
        self.lacking.extend(tensors);
        self.end = Some(offset);
    }

    pub fn surplus(&mut self, bytes: usize) {
        self.surplus = bytes;
    }

    pub fn report_no_file(builder: &mut Builder, expected: &str) {
        let message = "The graph has no weights beside it. Shapes are still worked out, but the model cannot run.";
        let help = format!("Put {expected} in the same folder as the graph.");
        builder.problems.push(Problem::weights(Severity::Note, message, help));
    }

    pub fn report(self, builder: &mut Builder) {
        let Self { place, total, .. } = &self;
        let (severity, tensor, message) = if let Some((tensor, found)) = self.differing.first() {
            let declared: Vec<_> = builder[*tensor].shape.iter().flatten().filter_map(DeclaredDim::fixed).collect();
            let message = format!(
                "{place} holds {found:?} where the graph needs {declared:?} for {}; {} of {total} weights do not fit. \
                 They are stale or another model's. Paddle may load them without a word, then fail or give wrong numbers.",
                name(builder, *tensor),
                self.differing.len() + self.lacking.len(),
            );
            (Severity::Error, Some(*tensor), message)
        } else if let Some(&tensor) = self.lacking.first() {
            let cause = self.end.map_or("has no readable data for".into(), |end| {
                format!("is cut short or damaged after byte {end}, at")
            });
            let (name, count) = (name(builder, tensor), self.lacking.len());
            let message = format!(
                "{place} {cause} {name}; {count} of {total} weights are missing. The runtime fails to load it."
            );
            (Severity::Error, Some(tensor), message)
        } else if self.surplus > 0 {
            let message = format!(
                "{place} has {} bytes left after the graph's {total} weights, so it was probably saved with another \
                 graph. Paddle refuses to load part of a weights file.",
                self.surplus
            );
            (Severity::Warning, None, message)
        } else {
            return;
        };
        let op = tensor.and_then(|tensor| first_readers(builder).get(&tensor).copied());
        builder.problems.push(Problem { op, ..Problem::weights(severity, message, EXPORT_AGAIN) });
    }
}

/// PIR numbers a weight's tensor, and keeps its name on the op that declares it.
fn name(builder: &Builder, tensor: TensorId) -> &str {
    let declaration = builder.ops.iter().find(|op| op.output(0) == Some(tensor));
    declaration.map_or(&builder[tensor].name, |op| &op.name)
}

/// The first op that reads each tensor.
pub fn first_readers(builder: &Builder) -> FxHashMap<TensorId, OpId> {
    builder.op_ids().rev().flat_map(|op| builder[op].input_tensors().map(move |tensor| (tensor, op))).collect()
}
