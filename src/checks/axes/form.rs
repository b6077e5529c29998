//! The `reduce-axis-form` rule.

use crate::checks::Rule;
use crate::model::ProblemKind;

pub static RULE: Rule = Rule {
    name: "reduce-axis-form",
    what: "The axes are given in a form that this version of the op does not take.",
    why: "In ONNX the axes moved from an attribute to an input: at opset 13 for ReduceSum, and at 18 for the other reductions. A \
          model whose opset number was raised without converting its ops is refused.",
    example: "ReduceMean with an `axes` attribute at opset 18.",
    fix: "Convert the model with the format's version converter, or move the axes by hand.",
    messages: &["Unrecognized attribute: axes for operator"],
    check: |context| context.problems(&RULE, ProblemKind::ReduceAxisForm),
};
