//! Models of a few ops, in any format.

use std::sync::Arc;

use opscope::model::*;

use crate::analyse;
use crate::sketch::{Sketch, X};

pub fn model<T>(format: &'static str, build: impl FnOnce(&mut Sketch) -> T) -> Arc<Model> {
    let mut sketch = Sketch::new();
    sketch.builder.format = format;
    sketch.builder.path = "model".into();
    build(&mut sketch);
    sketch.finish()
}

/// A model of one op on one input.
pub fn single(format: &'static str, op_type: &'static str, shape: &str, lowering: impl Into<Lowering>) -> Arc<Model> {
    model(format, |s| {
        let x = s.input("x", shape);
        s.op(op_type, &[x], lowering)
    })
}

pub fn product(format: &'static str, op_type: &'static str, a: &str, b: &str) -> Arc<Model> {
    model(format, |s| {
        let (a, b) = (s.input("a", a), s.input("b", b));
        s.binary(op_type, Binary::Mul, a, b)
    })
}

pub fn last_op(sketch: &mut Sketch) -> &mut Op {
    sketch.builder.ops.last_mut().unwrap()
}

pub fn scalar(sketch: &mut Sketch, value: f32) -> TensorId {
    let data = Constant::Inline(value.to_le_bytes().into());
    sketch.builder.add_constant(GraphId::MAIN, "constant", DType::Float32, &[], data)
}

pub fn mean(axes: &[i64], keep_dims: bool) -> Semantics {
    Semantics::reduce(X, Reduction::Mean, Operand::Ints(axes.to_vec()), keep_dims)
}

pub fn severities(model: &Arc<Model>, target: &str) -> Vec<Severity> {
    analyse(model, target).findings.iter().map(|finding| finding.severity).collect()
}
