//! Faults in their less usual forms, each beside the healthy graph that most resembles it.

use opscope::model::AxisSpan::Listed;
use opscope::model::*;

use crate::sketch::{Sketch, X, Y, analyse};

/// The rules that give a warning or an error.
fn loud<T>(dims: &[(&str, i64)], build: impl FnOnce(&mut Sketch) -> T) -> Vec<&'static str> {
    let findings = analyse(dims, build).0.findings;
    findings.iter().filter(|finding| finding.severity != Severity::Note).map(|finding| finding.rule.name).collect()
}

const QUIET: [&str; 0] = [];

impl Sketch {
    fn unsqueeze(&mut self, x: TensorId, axis: i64) -> TensorId {
        self.op("Unsqueeze", &[x], Semantics::unsqueeze(X, Operand::Int(axis)))
    }

    fn matmul(&mut self, left: TensorId, right: TensorId) -> TensorId {
        self.op("MatMul", &[left, right], Semantics::matmul(X, Y))
    }

    fn linear(&mut self, x: TensorId, sizes: [i64; 2]) -> TensorId {
        let weight = self.weight(&format!("weight_{}", self.builder.ops.len()), &sizes);
        self.matmul(x, weight)
    }

    fn reduce(&mut self, x: TensorId, function: Reduction, axes: &[i64], keep_dims: bool) -> TensorId {
        self.op("Reduce", &[x], Semantics::reduce(X, function, Operand::Ints(axes.to_vec()), keep_dims))
    }
}

#[test]
fn an_inserted_axis_asks_for_pairs_unless_a_label_meets_a_prediction() {
    let areas = loud(&[], |s| {
        let (a, b) = (s.input("a", "6 4"), s.input("b", "6 4"));
        let (a, b) = (s.mean(a, &[1], false), s.mean(b, &[1], false));
        let column = s.unsqueeze(a, 1);
        s.binary("Add", Binary::Add, column, b)
    });
    assert_eq!(areas, QUIET);
    let label = loud(&[], |s| {
        let (x, label) = (s.input("x", "6 4"), s.input("label", "6"));
        let (prediction, label) = (s.mean(x, &[1], false), s.unsqueeze(label, 1));
        s.binary("Sub", Binary::Sub, prediction, label)
    });
    assert_eq!(label, ["broadcast-outer"]);
}

#[test]
fn two_vectors_of_norms_may_be_paired_beside_a_matrix_product() {
    let distances = |with_product: bool| {
        loud(&[], |s| {
            let (a, b) = (s.input("a", "6 6"), s.input("b", "6 6"));
            let (column, row) = (s.mean(a, &[1], true), s.mean(b, &[1], false));
            let norms = s.binary("Add", Binary::Add, column, row);
            let other = if with_product { s.matmul(a, b) } else { norms };
            s.binary("Sub", Binary::Sub, norms, other)
        })
    };
    assert_eq!(distances(true), QUIET);
    assert_eq!(distances(false), ["broadcast-outer"]);
}

#[test]
fn a_count_per_sample_must_keep_its_axis() {
    let masked_mean = |keep_dims: bool| {
        loud(&[], |s| {
            let (hidden, mask) = (s.input("hidden", "8 5 8"), s.input("mask", "8 5"));
            let total = s.reduce(hidden, Reduction::Sum, &[1], false);
            let count = s.reduce(mask, Reduction::Sum, &[1], keep_dims);
            s.binary("Div", Binary::Div, total, count)
        })
    };
    assert_eq!(masked_mean(false), ["reduce-keepdims"]);
    assert_eq!(masked_mean(true), QUIET);
}

#[test]
fn degrees_apply_to_both_rows_and_columns() {
    let rules = loud(&[], |s| {
        let adjacency = s.input("adjacency", "nodes nodes");
        let degrees = s.reduce(adjacency, Reduction::Sum, &[1], false);
        let column = s.unsqueeze(degrees, 1);
        let by_rows = s.binary("Mul", Binary::Mul, column, adjacency);
        s.binary("Mul", Binary::Mul, by_rows, degrees)
    });
    assert_eq!(rules, QUIET);
}

#[test]
fn a_converter_s_leading_axes_do_not_hide_a_dropped_one() {
    let centred = |shape: &'static [i64]| {
        loud(&[], |s| {
            s.builder.batchless = true;
            let x = s.input("x", "8 8 8");
            let mean = s.mean(x, &[1, 2], false);
            let mean = s.reshape(mean, shape);
            let broadcast = Broadcast { align: Align::First, ..Broadcast::NUMPY };
            let (function, operands) = (Binary::Sub, vec![X, Y]);
            s.op("Sub", &[x, mean], Semantics::Elementwise { function, operands, broadcast, dtype: Type::Natural })
        })
    };
    assert_eq!(centred(&[1, 1, 8]), ["reduce-keepdims"]);
    assert_eq!(centred(&[8, 1, 1]), QUIET);
}

#[test]
fn a_first_axis_is_the_batch_unless_something_says_otherwise() {
    let pooled = |name: &'static str, shape: &'static str| {
        loud(&[], |s| {
            let x = s.input(name, shape);
            s.mean(x, &[0], true)
        })
    };
    assert_eq!(pooled("features", "6 12"), ["reduce-axis-batch"]);
    assert_eq!(pooled("points", "6 12 3"), ["reduce-axis-batch"]);
    assert_eq!(pooled("points", "20 3"), QUIET);
    assert_eq!(pooled("x", "num_beams 12"), QUIET);
    assert_eq!(pooled("image", "3 32 32"), QUIET);
}

#[test]
fn a_mean_over_the_batch_may_go_into_a_loss() {
    let rules = loud(&[], |s| {
        let gates = s.input("gates", "batch 4");
        let usage = s.mean(gates, &[0], false);
        s.mean(usage, &[], false)
    });
    assert_eq!(rules, QUIET);
}

#[test]
fn normalising_one_element_by_hand_loses_it() {
    let combined = |function: Binary| {
        loud(&[], |s| {
            let x = s.input("x", "batch 8 1");
            let mean = s.mean(x, &[-1], true);
            s.binary("Binary", function, x, mean)
        })
    };
    assert_eq!(combined(Binary::Sub), ["reduce-axis-unit"]);
    assert_eq!(combined(Binary::Add), QUIET);
}

#[test]
fn attention_may_have_a_single_key() {
    let attention = |weighs_values: bool| {
        loud(&[], |s| {
            let [queries, key, value] =
                [("q", "2 7 8"), ("k", "2 8 1"), ("v", "2 1 8")].map(|(name, shape)| s.input(name, shape));
            let scores = s.matmul(queries, key);
            let weights = s.softmax(scores, -1, Listed);
            if weighs_values { s.matmul(weights, value) } else { s.binary("Mul", Binary::Mul, weights, queries) }
        })
    };
    assert_eq!(attention(true), QUIET);
    assert_eq!(attention(false), ["reduce-axis-unit"]);
}

#[test]
fn an_overall_maximum_may_be_a_bound() {
    let with_peak = |function: Binary| {
        loud(&[], |s| {
            let x = s.input("x", "1 8 10");
            let peak = s.reduce(x, Reduction::Max, &[], false);
            s.binary("Binary", function, x, peak)
        })
    };
    assert_eq!(with_peak(Binary::Max), QUIET);
    assert_eq!(with_peak(Binary::Div), ["reduce-axis-empty"]);
}

#[test]
fn a_literal_locks_a_product_of_sizes() {
    let (analysis, _) = analyse(&[], |s| {
        let x = s.input("x", "batch seq 12");
        s.reshape(x, &[3, 7, 2, 6])
    });
    let headlines: Vec<_> = analysis.findings.iter().map(|finding| (finding.severity, finding.headline())).collect();
    assert_eq!(headlines, [(Severity::Warning, "batch*seq must be 21")]);
}

#[test]
fn a_flatten_with_a_free_batch_cuts_up_a_larger_image() {
    let classifier = |height: i64| {
        loud(&[("batch", 2), ("height", height)], |s| {
            let image = s.input("image", "batch 3 height 8");
            let rows = s.reshape(image, &[-1, 192]);
            s.linear(rows, [192, 10])
        })
    };
    assert_eq!(classifier(8), QUIET);
    assert_eq!(classifier(16), ["size-locked"]);
}

#[test]
fn sizes_that_round_down_are_given_as_a_multiple() {
    let (analysis, _) = analyse(&[], |s| {
        let x = s.input("x", "1 3 height 8");
        let [skip, bottom] = [0.25, 0.125].map(|scale| s.upsample(x, &[1.0, 1.0, scale, 1.0]));
        let up = s.upsample(bottom, &[1.0, 1.0, 2.0, 1.0]);
        s.op("Concat", &[skip, up], Semantics::concat(vec![X, Y], 1))
    });
    assert_eq!(analysis.findings[0].headline(), "height must be a multiple of 8 (up to 3 more also works)");
}

#[test]
fn a_size_that_comes_out_negative_is_an_error() {
    let padding_to_ten = |length: i64| {
        loud(&[("seq", length)], |s| {
            let x = s.input("x", "1 seq");
            let shape = s.op("Rest", &[x], Semantics::sizes([Size::from(10) - Size::Dim(X, 1)]));
            s.op("Zeros", &[shape], Semantics::Fill { shape: X, value: Operand::Float(0.0), dtype: Type::Natural })
        })
    };
    assert_eq!(padding_to_ten(10), QUIET);
    assert_eq!(padding_to_ten(11), ["invalid-operand"]);
}

#[test]
fn a_plan_may_restrict_its_inputs_types() {
    let selected = |condition: DType, otherwise: DType| {
        let (analysis, _) = analyse(&[], |s| {
            let inputs =
                [s.typed_input("mask", condition, "4"), s.input("x", "4"), s.typed_input("fill", otherwise, "4")];
            let select = Plan::from(Semantics::elementwise(Binary::Select, Operand::inputs(3)));
            s.op("Where", &inputs, Plan { types: &[TypeRule::Among(0, &[DType::Bool])], ..select })
        });
        analysis.findings.into_iter().map(|finding| finding.help).collect::<Vec<_>>()
    };
    assert_eq!(selected(DType::Bool, DType::Float32), QUIET);
    assert_eq!(selected(DType::Int64, DType::Float32), ["Cast \"mask\" to that type first."]);
    assert_eq!(selected(DType::Bool, DType::Int64), ["Cast \"fill\" from int64 to float32."]);
}
