//! Inferring with symbols and then substituting agrees with inferring at fixed sizes, on random graphs.

use opscope::model::*;
use opscope::shapes::Symbol;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::sketch::{Sketch, X, Y, analyse_at};

/// A kind of op, an earlier tensor to use as its second operand, and numbers for its settings.
type Recipe = (u8, usize, [i64; 4]);

fn step(kind: u8, [a, b, c, d]: [i64; 4]) -> Plan {
    let ints = |values: &[i64]| Operand::Ints(values.to_vec());
    let rounding = [Rounding::Floor, Rounding::Ceil, Rounding::CeilInside][d as usize % 3];
    let window = Window {
        kernel: vec![a + 1; 2],
        strides: vec![b % 3 + 1; 2],
        padding: Padding::Explicit(vec![(c.min(a), d % 2); 2]),
        rounding,
        ..Window::default()
    };
    let conv = Conv::new(X, Filter::Stated { inputs: None, outputs: 4 }, window.clone());
    let mut plan = Plan::default();
    let last: Semantics = match kind {
        0 => Pool { input: X, extent: PoolExtent::Window(window), channels: Channels::First }.into(),
        1 => Conv { transposed: Some(Transposed::default()), ..conv }.into(),
        2 => Resize {
            input: X,
            scales: Operand::Floats(vec![1.0, 1.0, (a + 1) as f64 / 2.0, 2.0]),
            round: b > 2,
            ..Resize::default()
        }
        .into(),
        3 => {
            let [starts, ends] = [a - 2, [i64::MAX, -1, 7, -3, i64::MIN][b as usize]].map(|bound| ints(&[bound]));
            Slice {
                input: X,
                starts,
                ends,
                axes: ints(&[c % 2 + 2]),
                steps: ints(&[[1, 1, 2, 3, -1][d as usize]]),
                ..Slice::default()
            }
            .into()
        }
        4 => Semantics::Pad { input: X, amounts: ints(&[a, b, c, d]), order: PadOrder::Pairs, axes: ints(&[2, 3]) },
        5 => Semantics::reshape(X, ints(&[0, 0, -1, a + 1])),
        6 => Semantics::Transpose { input: X, order: ints(&[0, 1, 3, 2]) },
        7 => Semantics::concat(vec![X, Y], a % 2 + 2),
        8 => Semantics::elementwise(Binary::Add, [X, Y]),
        9 => Semantics::matmul(X, Y),
        10 => Semantics::Split { input: X, axis: Operand::Int(3), sizes: Operand::Absent, count: 2, drop_axis: false },
        // Crop to a size computed from the other tensor's, which may be negative.
        11 => {
            let ends = plan.push(Semantics::sizes([Size::Dim(Y, 2) / (a + 1) - b]));
            Slice { input: X, starts: ints(&[c % 2]), ends, axes: ints(&[3]), ..Slice::default() }.into()
        }
        // Resize to a size computed in floats.
        _ => {
            let sizes = plan.push(Semantics::ShapeOf { input: Y, start: 2, end: None, dtype: DType::Int64 });
            let floats = plan.push(Semantics::cast(sizes, DType::Float32));
            let scaled = plan.push(Semantics::elementwise(
                [Binary::Mul, Binary::Div][a as usize % 2],
                [floats, Operand::Float((b + 1) as f64 / 2.0)],
            ));
            let whole = plan.push(Semantics::map(scaled, [Unary::Floor, Unary::Ceil][c as usize % 2]));
            let sizes = plan.push(Semantics::cast(whole, DType::Int64));
            Resize { input: X, axes: Some(vec![2, 3]), sizes, ..Resize::default() }.into()
        }
    };
    plan.then(last)
}

#[test]
fn substituting_agrees_with_inferring_at_fixed_sizes() {
    let recipes = prop::collection::vec((0u8..13, 0usize..8, [0i64..5, 0..5, 0..5, 0..5]), 1..7);
    let config = ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let compared = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(
        &(recipes, 1i64..4, 1i64..40, 1i64..40),
        |(recipes, batch, height, width): (Vec<Recipe>, _, _, _)| {
            let mut sketch = Sketch::new();
            let mut tensors = vec![sketch.input("x", "batch 4 height width")];
            for (kind, other, numbers) in recipes {
                tensors.push(sketch.op(
                    "Op",
                    &[tensors[tensors.len() - 1], tensors[other % tensors.len()]],
                    step(kind, numbers),
                ));
            }
            let (model, values) = (sketch.finish(), [("batch", batch), ("height", height), ("width", width)]);
            let (open, fixed) = (analyse_at(&model, &[]), analyse_at(&model, &values));
            let value_of =
                |symbol: &Symbol| values.iter().find(|(name, _)| *name == symbol.name).map(|(_, value)| *value);
            // Past an op that fails, or gives an empty tensor, there is no run to agree with.
            let runs = |tensor: &TensorId| {
                fixed.shapes[*tensor].shape.as_ref()?.fixed().filter(|sizes| sizes.iter().all(|&size| size > 0))
            };
            for (&tensor, sizes) in tensors.iter().zip(tensors.iter().map_while(runs)) {
                let shape = open.shapes[tensor].shape.as_ref();
                prop_assert!(shape.is_some(), "a false error: {:?}", open.findings);
                for (formula, size) in shape.iter().flat_map(|shape| shape.sizes()).zip(sizes) {
                    if let Some(value) = formula.evaluate(&value_of) {
                        prop_assert_eq!(value, size, "{}", formula);
                        compared.set(compared.get() + 1);
                    }
                }
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(compared.get() > 6_000, "only {} sizes were compared", compared.get());
}
