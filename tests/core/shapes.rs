//! Inference on hand-made graphs.

use opscope::model::*;
use opscope::shapes::{Basis, Place, Reason, Role};

use crate::sketch::{Sketch, X, Y, analyse};

fn shape_of(input: &str, lowering: impl Into<Lowering>) -> String {
    let (analysis, output) = analyse(&[], |s| {
        let x = s.input("x", input);
        s.op("Op", &[x], lowering)
    });
    analysis.shapes[output].shape_text()
}

fn sliced(starts: i64, ends: i64, steps: i64) -> Semantics {
    let [starts, ends, steps] = [starts, ends, steps].map(|bound| Operand::Ints(vec![bound]));
    Slice { input: X, starts, ends, steps, ..Slice::default() }.into()
}

#[test]
fn slices_of_open_sizes_stay_readable() {
    assert_eq!(shape_of("seq", sliced(0, i64::MAX, 1)), "[seq]");
    assert_eq!(shape_of("seq", sliced(-1, i64::MAX, 1)), "[1]");
    assert_eq!(shape_of("seq", sliced(1, 1_000_000_000, 2)), "[seq//2]");
    assert_eq!(shape_of("seq", sliced(0, 512, 1)), "[min(seq, 512)]");
    assert_eq!(shape_of("seq", sliced(-1, i64::MIN, -1)), "[seq]");
}

#[test]
fn strided_slice_masks_add_and_drop_axes() {
    // x[..., None, 0]
    let masks = SliceMasks { ellipsis: 0b001, new_axis: 0b010, shrink: 0b100, ..SliceMasks::default() };
    let bounds = Operand::Ints(vec![0; 3]);
    let slice = Slice { input: X, starts: bounds.clone(), ends: bounds, masks, ..Slice::default() };
    assert_eq!(shape_of("2 3 4", Semantics::from(slice)), "[2, 3, 1]");
}

#[test]
fn scales_multiply_in_float32() {
    let scaled = |scale: f32| {
        Semantics::from(Resize { input: X, scales: Operand::Floats(vec![scale.into()]), ..Resize::default() })
    };
    assert_eq!(shape_of("10", scaled(0.7)), "[7]");
    assert_eq!(shape_of("width", scaled(0.5)), "[width//2]");
    assert_eq!(shape_of("width", scaled(0.7)), "[n1]", "no formula gives float32's rounding");
}

#[test]
fn a_ceiling_window_does_not_start_in_the_padding() {
    let pooled = |rounding| {
        let window = Window {
            kernel: vec![2],
            strides: vec![2],
            padding: Padding::Explicit(vec![(1, 1)]),
            rounding,
            ..Window::default()
        };
        shape_of(
            "1 1 5",
            Semantics::from(Pool { input: X, extent: PoolExtent::Window(window), channels: Channels::First }),
        )
    };
    assert_eq!([pooled(Rounding::Ceil), pooled(Rounding::CeilInside)], ["[1, 1, 4]", "[1, 1, 3]"]);
}

#[test]
fn a_window_larger_than_its_input_follows_the_runtime() {
    let pooled = |rounding| {
        let window = Window { kernel: vec![3], strides: vec![3], rounding, ..Window::default() };
        shape_of(
            "1 1 2",
            Semantics::from(Pool { input: X, extent: PoolExtent::Window(window), channels: Channels::First }),
        )
    };
    assert_eq!([pooled(Rounding::TowardZero), pooled(Rounding::Whole)], ["[1, 1, 1]", "?"]);
}

#[test]
fn no_size_is_ever_negative() {
    let crop = Semantics::Pad {
        input: X,
        amounts: Operand::Ints(vec![-4, -4]),
        order: PadOrder::Pairs,
        axes: Operand::Absent,
    };
    assert_eq!(shape_of("3", crop), "?");
}

#[test]
fn each_alignment_places_a_vector_its_own_way() {
    let stretched = |align, vector| {
        let (analysis, _) = analyse(&[], |s| {
            let inputs = [s.input("x", "4 5 6"), s.weight("vector", &[vector])];
            let broadcast = Broadcast { align, ..Broadcast::NUMPY };
            s.op(
                "Add",
                &inputs,
                Semantics::Elementwise { function: Binary::Add, operands: vec![X, Y], broadcast, dtype: Type::Natural },
            )
        });
        analysis.shapes[OpId(0)].stretching().unwrap().operands[1].stretched.clone()
    };
    assert_eq!(stretched(Align::Last, 6), [0, 1]);
    assert_eq!(stretched(Align::At(1), 5), [0, 2]);
    assert_eq!(stretched(Align::First, 4), [1, 2]);
    assert_eq!(stretched(Align::First, 6), [0, 1]);
}

#[test]
fn sizes_and_roles_survive_shape_arithmetic() {
    let mut plan = Plan::default();
    let leading = plan.push(Semantics::ShapeOf { input: X, start: 0, end: Some(2), dtype: DType::Int64 });
    let target = plan.push(Semantics::concat(vec![leading, Operand::Ints(vec![12, -1])], 0));
    let heads = plan.push(Semantics::reshape(X, target));
    plan.push(Semantics::Transpose { input: heads, order: Operand::Ints(vec![0, 2, 1, 3]) });
    let (analysis, output) = analyse(&[], |s| {
        let x = s.input("x", "batch seq 384");
        s.op("Heads", &[x], plan)
    });
    let shape = analysis.shapes[output].shape.as_ref().unwrap();
    assert_eq!(shape.to_string(), "[batch, 12, seq, 32]");
    assert_eq!(
        shape.iter().map(|axis| axis.role).collect::<Vec<_>>(),
        [Some(Role::Batch), None, Some(Role::Sequence), None]
    );
}

#[test]
fn an_unknown_names_the_op_where_knowledge_stopped() {
    let (analysis, output) = analyse(&[], |s| {
        let x = s.input("x", "1 8");
        let mystery = s.op("Mystery", &[x], Lowering::Opaque);
        s.mean(mystery, &[1], true)
    });
    let unknown = analysis.shapes[output].unknown.unwrap();
    assert_eq!((unknown.place, unknown.reason), (Place::Op(OpId(0)), Reason::NoRule));
    assert_eq!(analysis.summary().unchecked_ops, 2);
}

#[test]
fn declared_shapes_fill_gaps_and_contradictions_show() {
    let (analysis, [mystery, mean]) = analyse(&[], |s| {
        let x = s.input("x", "batch 8");
        let mystery = s.op("Mystery", &[x], Lowering::Opaque);
        s.declare(mystery, "batch 5");
        let mean = s.mean(mystery, &[1], true);
        s.declare(mean, "batch 5");
        [mystery, mean]
    });
    assert_eq!(
        (analysis.shapes[mystery].basis, analysis.shapes[mean].shape_text().as_str()),
        (Basis::Declared, "[batch, 1]")
    );
    assert!(analysis.shapes.contradicts_declared(&analysis.model, mean));
}

#[test]
fn a_size_that_grows_in_a_loop_becomes_a_symbol_and_the_others_stay() {
    let (analysis, output) = analyse(&[], |s| {
        let x = s.input("x", "batch 1 8");
        let body = s.subgraph(|s| {
            let so_far = s.input("so_far", "");
            s.op("Concat", &[so_far, x], Semantics::concat(vec![X, Y], 1))
        });
        s.control(&[x], &[body], Semantics::While { carried: vec![X], body, test: None })
    });
    assert_eq!(analysis.shapes[output].shape_text(), "[batch, n2, 8]");
    assert_eq!(analysis.shapes[output].why_unknown().unwrap().reason, Reason::ChangesInLoop);
}

#[test]
fn ops_listed_before_their_inputs_are_inferred_after_them() {
    let mut sketch = Sketch::new();
    let mut x = sketch.input("x", "1 3 64 64");
    for _ in 0..3 {
        x = sketch.conv(x, [3, 3], 2);
    }
    sketch.builder.graph_mut(GraphId::MAIN).ops.reverse();
    assert_eq!(crate::sketch::analyse_at(&sketch.finish(), &[]).shapes[x].shape_text(), "[1, 3, 8, 8]");
}
