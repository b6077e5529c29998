//! The `reshape-mismatch` rule.

use super::{Remedy, literal_shape, next_layer};
use crate::checks::{Context, Finding, Rule};
use crate::model::Clash;
use crate::shapes::Dependence;

pub static RULE: Rule = Rule {
    name: "reshape-mismatch",
    what: "A reshape asks for another number of elements than its input has.",
    why: "Tracing writes the sizes of the example input into the shape, so the model works at that size only. TNN and ncnn do \
          not check the count, and corrupt memory or give wrong numbers.",
    example: "[3, 12, 32] is reshaped to the literal [1, 12, 4, 8].",
    fix: "Compute the shape from the input, or use -1 for the size that varies; then export again.",
    messages: &[
        "cannot be reshaped to the requested shape",
        "Reshape error",
        "The 'shape' in ReshapeOp is invalid",
        "The 'shape' attribute in ReshapeOp is invalid",
        "num_input_elements != num_output_elements",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::Reshape, |op, conflict| {
        let features = literal_shape(context, op).and_then(|asked| match asked[..] {
            [-1, features] | [-1, features, 1, 1] => Some((features, next_layer(context, op)?)),
            _ => None,
        });
        let help = match (features, &conflict.sides[..]) {
            (Some((features, layer)), _) => format!(
                "It feeds {}, whose weights take {features} features. Give it that many, by pooling to a fixed size if they vary, or change the weights.",
                context.named(layer)
            ),
            (_, [.., asked]) if asked.axis.origin.is_none() => match asked.tensor {
                Some(shape) if context.shapes[shape].dependence != Dependence::Nothing => {
                    format!(
                        "Correct the literal sizes that go into {}, so that their product fits the input.",
                        context.quoted(shape)
                    )
                }
                Some(shape) => format!(
                    "Replace the constant {} by a shape computed from the input, or put -1 for the size that varies.",
                    context.quoted(shape)
                ),
                None => {
                    "Correct the op's shape, with -1 for the size that varies, or convert again at this input size."
                        .into()
                }
            },
            _ => "Correct the shape or the axes that the op is given.".into(),
        };
        (format!("cannot run: {}", conflict.detail), Remedy::OrResize(help))
    })
}
