//! Models with name scopes, for the tests and benchmarks of the picture.

#[allow(dead_code, reason = "shared with the tests of the core, which use the rest")]
#[path = "../core/sketch.rs"]
mod sketch;

use std::sync::Arc;

use opscope::model::*;
pub use sketch::{Sketch, X, Y, analyse_at};

/// Runs `build`, and moves the ops that it adds into a scope.
pub fn within<T>(sketch: &mut Sketch, scope: &str, build: impl FnOnce(&mut Sketch) -> T) -> T {
    let first = sketch.builder.ops.len();
    let built = build(sketch);
    for op in &mut sketch.builder.ops[first..] {
        op.name = format!("{scope}/{}", op.name.strip_prefix("block/").unwrap_or(&op.name));
    }
    built
}

pub fn relu(sketch: &mut Sketch, x: TensorId) -> TensorId {
    sketch.op("Relu", &[x], Semantics::map(X, Unary::Relu))
}

fn linear(sketch: &mut Sketch, scope: &str, x: TensorId) -> TensorId {
    let weight = sketch.weight(&format!("weight_{}", sketch.builder.ops.len()), &[16, 16]);
    within(sketch, scope, |sketch| sketch.op("MatMul", &[x, weight], Semantics::matmul(X, Y)))
}

pub const OPS_PER_LAYER: usize = 17;

/// One layer, with shape arithmetic, a shared mask and two skips. A `faulty` one adds a bias of the wrong size.
fn layer(sketch: &mut Sketch, x: TensorId, mask: TensorId, faulty: bool) -> TensorId {
    let normed = within(sketch, "norm", |sketch| {
        let mean = sketch.mean(x, &[-1], true);
        sketch.binary("Sub", Binary::Sub, x, mean)
    });
    let attended = within(sketch, "attention", |sketch| {
        let [q, k, v] = ["q", "k", "v"].map(|name| linear(sketch, name, normed));
        let scores = sketch.op(
            "MatMul",
            &[q, k],
            Semantics::MatMul { left: X, right: Y, transpose: [false, true], dtype: Type::Natural },
        );
        let masked = sketch.binary("Add", Binary::Add, scores, mask);
        let weights = sketch.softmax(masked, -1, AxisSpan::Listed);
        let mixed = sketch.op("MatMul", &[weights, v], Semantics::matmul(X, Y));
        let shape =
            sketch.op("Shape", &[normed], Semantics::ShapeOf { input: X, start: 0, end: None, dtype: DType::Int64 });
        sketch.op("Reshape", &[mixed, shape], Semantics::reshape(X, Y))
    });
    let x = sketch.binary("Add", Binary::Add, x, attended);
    let fed = within(sketch, "mlp", |sketch| {
        let up = linear(sketch, "up", x);
        let bias = sketch.weight(&format!("bias_{}", sketch.builder.ops.len()), &[if faulty { 15 } else { 16 }]);
        let biased = sketch.binary("Add", Binary::Add, up, bias);
        let active = relu(sketch, biased);
        linear(sketch, "down", active)
    });
    sketch.binary("Add", Binary::Add, x, fed)
}

pub fn transformer(layers: usize, faulty_layer: Option<usize>) -> Arc<Model> {
    let mut sketch = Sketch::new();
    let mut x = sketch.input("tokens", "batch seq 16");
    let mask = sketch.input("mask", "batch 1 seq");
    for index in 0..layers {
        x = within(&mut sketch, &format!("layers.{index}"), |sketch| {
            layer(sketch, x, mask, faulty_layer == Some(index))
        });
    }
    sketch.finish()
}
