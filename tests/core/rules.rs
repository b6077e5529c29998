//! Each rule's text as a user reads it, and near misses that must stay silent.

use opscope::model::AxisSpan::{Listed, ToEnd};
use opscope::model::*;
use opscope::report;

use crate::sketch::{Sketch, X, Y, analyse};

/// Exactly the named rule fires, with the text in the snapshot. A name may go on after `__`.
fn fires<T>(name: &str, dims: &[(&str, i64)], build: impl FnOnce(&mut Sketch) -> T) {
    let (analysis, _) = analyse(dims, build);
    let rules: Vec<_> = analysis.findings.iter().map(|finding| finding.rule.name).collect();
    assert_eq!(rules, [name.split("__").next().unwrap()], "{:#?}", analysis.findings);
    insta::assert_snapshot!(name, anstream::adapter::strip_str(&report::findings_text(&analysis)).to_string());
}

#[track_caller]
fn silent<T>(dims: &[(&str, i64)], build: impl FnOnce(&mut Sketch) -> T) {
    let messages: Vec<_> = analyse(dims, build).0.findings.into_iter().map(|finding| finding.message).collect();
    assert!(messages.is_empty(), "{messages:#?}");
}

fn add_inputs(sketch: &mut Sketch, a: &str, b: &str) -> TensorId {
    let (a, b) = (sketch.input("a", a), sketch.input("b", b));
    sketch.binary("Add", Binary::Add, a, b)
}

fn add_bias(sketch: &mut Sketch, image: &str, bias: &[i64]) -> TensorId {
    let image = sketch.input("image", image);
    let (features, bias) = (sketch.conv(image, [3, 16], 2), sketch.weight("bias", bias));
    let sum = sketch.binary("Add", Binary::Add, features, bias);
    sketch.mean(sum, &[2, 3], true)
}

/// Three strides down and one resize up, joined to the skip connection.
fn pyramid(sketch: &mut Sketch, join: Semantics) -> TensorId {
    let image = sketch.input("image", "1 3 height 64");
    let half = sketch.conv(image, [3, 8], 2);
    let skip = sketch.conv(half, [8, 8], 2);
    let bottom = sketch.conv(skip, [8, 8], 2);
    let up = sketch.upsample(bottom, &[1.0, 1.0, 2.0, 2.0]);
    sketch.op("Join", &[skip, up], join)
}

#[test]
fn broadcast_mismatch() {
    fires("broadcast-mismatch", &[], |s| add_bias(s, "1 3 72 128", &[16]));
    fires("broadcast-mismatch__pyramid", &[("height", 100)], |s| {
        pyramid(s, Semantics::elementwise(Binary::Add, [X, Y]))
    });
    silent(&[], |s| add_bias(s, "1 3 72 128", &[16, 1, 1]));
    silent(&[], |s| add_inputs(s, "rows 4", "others 4"));
    silent(&[], |s| add_inputs(s, "0 4", "1 4"));
}

#[test]
fn broadcast_outer() {
    fires("broadcast-outer", &[], |s| add_inputs(s, "batch 1", "batch"));
    fires("broadcast-outer__channel", &[], |s| add_bias(s, "1 3 32 32", &[16]));
    silent(&[], |s| add_inputs(s, "8 1", "1 8"));
    silent(&[], |s| {
        let x = s.input("x", "8");
        let column = s.op("Unsqueeze", &[x], Semantics::unsqueeze(X, Operand::Int(1)));
        s.binary("Sub", Binary::Sub, column, x)
    });
}

fn mean_of(shape: &'static str, axes: &'static [i64]) -> impl FnOnce(&mut Sketch) -> TensorId {
    move |s| {
        let x = s.input("x", shape);
        s.mean(x, axes, true)
    }
}

fn softmax_of(shape: &'static str, axis: i64, span: AxisSpan) -> impl FnOnce(&mut Sketch) -> TensorId {
    move |s| {
        let x = s.input("x", shape);
        s.softmax(x, axis, span)
    }
}

fn centred(shape: &'static str, axes: &'static [i64], keep_dims: bool) -> impl FnOnce(&mut Sketch) -> TensorId {
    move |s| {
        let x = s.input("x", shape);
        let mean = s.mean(x, axes, keep_dims);
        s.binary("Sub", Binary::Sub, x, mean)
    }
}

#[test]
fn reduce_axis_range() {
    fires("reduce-axis-range", &[], mean_of("1 3 8 8", &[3, 4]));
    silent(&[], mean_of("1 3 8 8", &[-4, 3]));
}

#[test]
fn reduce_axis_duplicate() {
    fires("reduce-axis-duplicate", &[], mean_of("1 3 8 8", &[2, -2]));
    silent(&[], mean_of("1 3 8 8", &[2, -1]));
}

#[test]
fn reduce_axis_runtime() {
    let reduce = Semantics::reduce(X, Reduction::Sum, Y, true);
    fires("reduce-axis-runtime", &[], |s| {
        let inputs = [s.input("x", "1 4 8"), s.typed_input("axes", DType::Int64, "1")];
        s.op("ReduceSum", &inputs, reduce.clone())
    });
    silent(&[], |s| {
        let x = s.input("x", "1 4 8");
        let last = s.op("Rank", &[x], Semantics::sizes([Size::Rank(X) - 1]));
        s.op("ReduceSum", &[x, last], reduce.clone())
    });
}

#[test]
fn reduce_axis_batch() {
    fires("reduce-axis-batch", &[], softmax_of("batch 20", 0, Listed));
    silent(&[], softmax_of("seq batch 20", 0, Listed));
    silent(&[], mean_of("1 3 8 8", &[0, 2]));
}

#[test]
fn reduce_axis_unit() {
    fires("reduce-axis-unit", &[], softmax_of("batch seq 1", -1, Listed));
    silent(&[("seq", 1)], softmax_of("batch 4 seq", -1, Listed));
    silent(&[], mean_of("batch 4 1", &[2]));
}

#[test]
fn reduce_axis_empty() {
    fires("reduce-axis-empty", &[], centred("2 3 8 8", &[], true));
    silent(&[], mean_of("batch 10", &[]));
    silent(&[], centred("1 10", &[], true));
}

#[test]
fn reduce_keepdims() {
    fires("reduce-keepdims", &[], centred("4 4", &[1], false));
    fires("reduce-keepdims__batch-of-one", &[], centred("1 4", &[1], false));
    silent(&[], centred("4 4", &[1], true));
    silent(&[], centred("seq 4", &[0], false));
}

#[test]
fn softmax_opset() {
    fires("softmax-opset", &[], softmax_of("1 3 8 8", 1, ToEnd));
    silent(&[], softmax_of("1 3 8 8", 3, ToEnd));
    silent(&[], softmax_of("1 10 1 1", 1, ToEnd));
}

#[test]
fn resize_size() {
    let resized = |scales: &'static [f64]| {
        move |s: &mut Sketch| {
            let x = s.input("x", "1 3 8 8");
            s.upsample(x, scales)
        }
    };
    fires("resize-size", &[], resized(&[2.0, 2.0]));
    silent(&[], resized(&[1.0, 1.0, 2.0, 2.0]));
}

#[test]
fn matmul_mismatch() {
    let product = |transpose| {
        move |s: &mut Sketch| {
            let inputs = [s.input("x", "batch 9 32"), s.weight("weight", &[48, 32])];
            s.op(
                "MatMul",
                &inputs,
                Semantics::MatMul { left: X, right: Y, transpose: [false, transpose], dtype: Type::Natural },
            )
        }
    };
    fires("matmul-mismatch", &[], product(false));
    silent(&[], product(true));
}

fn reshaped(shape: &'static [i64]) -> impl FnOnce(&mut Sketch) -> TensorId {
    move |s| {
        let x = s.input("x", "batch 12 32");
        s.reshape(x, shape)
    }
}

#[test]
fn reshape_mismatch() {
    fires("reshape-mismatch", &[("batch", 3)], reshaped(&[1, 12, 4, 8]));
    silent(&[("batch", 1)], reshaped(&[1, 12, 4, 8]));
    silent(&[("batch", 3)], reshaped(&[0, 12, -1, 8]));
}

#[test]
fn concat_mismatch() {
    fires("concat-mismatch", &[("height", 100)], |s| pyramid(s, Semantics::concat(vec![X, Y], 1)));
    silent(&[("height", 96)], |s| pyramid(s, Semantics::concat(vec![X, Y], 1)));
}

#[test]
fn conv_mismatch() {
    fires("conv-mismatch", &[], |s| add_bias(s, "1 32 32 3", &[1]));
    silent(&[], |s| add_bias(s, "1 3 32 32", &[1]));
}

#[test]
fn dtype_mismatch() {
    let mixed = |function| {
        move |s: &mut Sketch| {
            let (x, mask) = (s.input("x", "2 9"), s.typed_input("mask", DType::Int64, "2 9"));
            s.binary("Mul", function, x, mask)
        }
    };
    fires("dtype-mismatch", &[], mixed(Binary::Mul));
    silent(&[], mixed(Binary::Pow));
}

#[test]
fn invalid_operand() {
    let transposed = |shape: &'static str| {
        move |s: &mut Sketch| {
            let x = s.input("x", shape);
            s.op("Transpose", &[x], Semantics::Transpose { input: X, order: Operand::Ints(vec![0, 2, 1, 3]) })
        }
    };
    fires("invalid-operand", &[], transposed("2 9 32"));
    silent(&[], transposed("2 9 4 8"));
}

#[test]
fn size_locked() {
    fires("size-locked", &[], reshaped(&[1, 12, 4, 8]));
    fires("size-locked__swallowed-batch", &[], reshaped(&[1, -1, 8]));
    fires("size-locked__multiple", &[], |s| pyramid(s, Semantics::concat(vec![X, Y], 1)));
    silent(&[], reshaped(&[-1, 12, 4, 8]));
}

#[test]
fn missing_tensor() {
    fires("missing-tensor", &[], |s| {
        let image = s.input("image", "1 3 8 8");
        s.conv(image, [3, 8], 1);
        let deleted = s.builder.add_tensor(GraphId::MAIN, "relu");
        s.conv(deleted, [8, 8], 1)
    });
    silent(&[], |s| {
        let x = s.input("x", "1 8");
        s.op("Squeeze", &[x], Semantics::squeeze(X, Y))
    });
}

#[test]
fn damaged_file() {
    fires("damaged-file", &[], |s| {
        let x = s.input("x", "1 8");
        let first = s.binary("Add", Binary::Add, x, x);
        let second = s.binary("Mul", Binary::Mul, first, x);
        s.builder.ops[0].inputs[1].tensor = Some(second);
    });
}

#[test]
fn problems_of_the_reader_are_reported_under_their_rules() {
    for (rule, kind) in
        [("weights-mismatch", ProblemKind::WeightsMismatch), ("reduce-axis-form", ProblemKind::ReduceAxisForm)]
    {
        fires(rule, &[], |s| {
            mean_of("1 8", &[1])(s);
            s.builder
                .problems
                .push(Problem::new(kind, Severity::Error, "What is wrong. What follows.", "What to do.").at(OpId(0)));
        });
    }
}

#[test]
fn a_fault_in_a_branch_that_values_decide_is_only_a_warning() {
    let (analysis, output) = analyse(&[], |s| {
        let (x, flag) = (s.input("x", "2 6"), s.typed_input("flag", DType::Bool, ""));
        let graphs = [s.subgraph(|s| s.reshape(x, &[5, 5])), s.subgraph(|s| s.reshape(x, &[3, 4]))];
        let [then, otherwise] = graphs.map(|graph| Call { graph, arguments: Vec::new() });
        s.control(&[flag], &graphs, Semantics::If { condition: X, then, otherwise: Some(otherwise) })
    });
    assert_eq!(analysis.findings.iter().map(|finding| finding.severity).collect::<Vec<_>>(), [Severity::Warning]);
    assert_eq!(analysis.shapes[output].shape_text(), "[3, 4]");
}

#[test]
fn the_path_of_a_clash_leads_back_to_the_input() {
    let (analysis, _) = analyse(&[("height", 100)], |s| pyramid(s, Semantics::concat(vec![X, Y], 1)));
    let mut names: Vec<_> =
        analysis.findings[0].path.iter().map(|&tensor| analysis.model[tensor].name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["block/Conv_0:0", "block/Conv_1:0", "block/Conv_2:0", "block/Resize_3:0", "image"]);
}

#[test]
fn the_report_for_a_tracker_keeps_names_as_text() {
    let (analysis, _) = analyse(&[], |s| {
        let (a, b) = (s.input("<img src=x>|\n```", "2 3"), s.input("\u{1b}[2J@user", "2 4"));
        s.binary("Add", Binary::Add, a, b)
    });
    insta::assert_snapshot!(report::markdown(&analysis).replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    assert!(!report::findings_text(&analysis).contains("\u{1b}[2J"));
}

#[test]
fn the_manual_is_what_explain_prints() {
    let page = include_str!("../../docs/rules.md").replace("\r\n", "\n");
    assert!(page == report::manual(), "run `opscope explain --all > docs/rules.md`");
}
