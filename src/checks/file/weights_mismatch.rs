//! The `weights-mismatch` rule.

use crate::checks::Rule;
use crate::model::ProblemKind;

pub static RULE: Rule = Rule {
    name: "weights-mismatch",
    what: "The weights are missing, cut short, or belong to another version of the graph.",
    why: "Little but order or layer names ties a weights file to its graph. MNN runs a short file with wrong numbers, Paddle and \
          ncnn can load another network's, and TNN throws on ARM when a MatMul's weight is absent. A graph with no weights \
          file at all gets a note, as its shapes can still be checked.",
    example: "A .tnnproto from a new conversion beside the .tnnmodel of an old one.",
    fix: "Generate the graph and its weights together, and copy both.",
    messages: &[
        "map::at",
        "can't infer resource shape from MatMul param",
        "model content is invalid",
        "External initializer",
        "ModelBin read",
        "please check whether the model file is complete or damaged",
    ],
    check: |context| context.problems(&RULE, ProblemKind::WeightsMismatch),
};
