//! The type constraints that converted models break, where an op's steps do not already check them.

use super::Node;
use crate::model::DType::{Bool, Int32, Int64};
use crate::model::TypeRule::{Among, Same};
use crate::model::{Lowering, Plan, TypeRule};

pub fn constrain(node: &Node, lowering: Lowering) -> Lowering {
    match lowering {
        Lowering::Plan(plan) => Plan { types: rules(node), ..plan }.into(),
        other => other,
    }
}

fn rules(node: &Node) -> &'static [TypeRule] {
    const INDICES: TypeRule = Among(1, &[Int32, Int64]);
    const SIZES: TypeRule = Among(1, &[Int64]);
    match node.op_type() {
        "Clip" | "Range" | "Einsum" | "InstanceNormalization" | "LSTM" | "GRU" | "RNN" => &[Same(&[0, 1, 2])],
        "Conv" | "ConvTranspose" => &[Same(&[0, 1, 2])],
        // Before opset 17 this is onnxruntime's own op, which may mix types.
        "LayerNormalization" if !node.is_before(17) => &[Same(&[0, 1, 2])],
        "Pad" => &[SIZES, Same(&[0, 2])],
        "Slice" => &[INDICES, Same(&[1, 2, 3, 4])],
        "Gather" | "GatherElements" | "CumSum" => &[INDICES],
        "ScatterElements" => &[INDICES, Same(&[0, 2])],
        "Reshape" | "Expand" | "Squeeze" | "Unsqueeze" | "TopK" => &[SIZES],
        "ConstantOfShape" => &[Among(0, &[Int64])],
        "Resize" => &[Among(3, &[Int64])],
        "Where" | "If" | "Not" | "And" | "Or" | "Xor" => &[Among(0, &[Bool])],
        _ => &[],
    }
}
