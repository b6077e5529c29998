//! Expresses TFLite's ops in neutral semantics. Images are NHWC, and the file states every result's type.

mod arithmetic;
mod layers;
mod movement;
mod special;

use crate::formats::flatbuffer::Options;
use crate::formats::tensorflow;
use crate::model::Operand::Input;
use crate::model::*;

const X: Operand = Input(0);

pub fn lower(op: &Op, model: &Model) -> Option<Lowering> {
    let node = Node { op, op_type: &op.op_type, options: Options(op), model };
    [arithmetic::lower, layers::lower, movement::lower, special::lower].iter().find_map(|rule| rule(&node))
}

/// The activation that is fused into an op, with the name to show for it.
pub fn activation(options: Options) -> Option<(&'static str, Unary)> {
    Some(match options.text("fused_activation_function") {
        "RELU" => ("Relu", Unary::Relu),
        "RELU6" => ("Relu6", Unary::Clip),
        "RELU_N1_TO_1" => ("ReluN1To1", Unary::Clip),
        "TANH" => ("Tanh", Unary::Activation),
        "SIGN_BIT" => ("SignBit", Unary::Activation),
        _ => return None,
    })
}

struct Node<'a> {
    op: &'a Op,
    op_type: &'a str,
    options: Options<'a>,
    model: &'a Model,
}

impl Node<'_> {
    fn inputs(&self) -> Vec<Operand> {
        Operand::inputs(self.op.inputs.len())
    }

    /// The declared type of a result.
    fn dtype(&self, slot: usize) -> Option<DType> {
        self.model[self.op.output(slot)?].dtype
    }

    fn list(&self, name: &str) -> Operand {
        Operand::Ints(self.options.ints(name).to_vec())
    }

    /// One result of the declared type.
    fn shaped<P: Into<Part>>(&self, category: Category, shape: impl IntoIterator<Item = P>) -> Lowering {
        Semantics::formula(category, [Output::new(self.dtype(0), shape)]).into()
    }

    /// The step, then the op's fused activation.
    fn activated(&self, step: impl Into<Semantics>) -> Lowering {
        with_activation(Plan::default(), step.into(), activation(self.options)).into()
    }
}

fn with_activation(mut plan: Plan, step: Semantics, activation: Option<(&str, Unary)>) -> Plan {
    let result = plan.push(step);
    plan.steps.extend(activation.map(|(_, function)| Semantics::map(result, function)));
    plan
}

fn dim(axis: i64) -> Size {
    Size::Dim(X, axis)
}

/// All of an operand's axes.
fn whole(operand: Operand) -> Part {
    Part::Span(operand, 0, None)
}
