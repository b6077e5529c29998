use opscope::analysis::{Analysis, Options};
use opscope::diff::{A, B, Diff, Rewrite};
use opscope::model::*;
use opscope::shapes::InputSizes;
use opscope::weights::TO_THE_END;
use serde_json::{Value, json};

use crate::sketch::{Sketch, X, analyse};
use crate::{CONVERTED, sample};

const STEM: OpId = OpId(1);
const STEM_RELU: OpId = OpId(2);

fn compare(a: &Analysis, b: &Analysis) -> Value {
    Diff::new([a, b], TO_THE_END).unwrap().json([a, b])
}

fn differences(report: &Value) -> Value {
    let own = report["changed"].as_array().unwrap().iter().filter(|changed| changed["inherited"] == false);
    json!([
        report["removed"],
        report["added"],
        own.map(|changed| json!([changed["a"], changed["what"]])).collect::<Value>()
    ])
}

/// The healthy sample after `edit`, with every name replaced and every op numbered from the other end.
fn disguised(edit: impl FnOnce(&mut Model)) -> Analysis {
    let mut model = opscope::formats::load(crate::sample_path("healthy").as_ref()).unwrap();
    edit(&mut model);
    model.ops.iter_mut().rev().zip(0..).for_each(|(op, number)| op.name = format!("n{number}"));
    model.tensors.iter_mut().zip(0..).for_each(|(tensor, number)| tensor.name = format!("t{number}"));
    model.graphs[0].ops.reverse();
    Analysis::new(model.into(), Options::default()).unwrap()
}

fn relu(sketch: &mut Sketch, x: TensorId) -> TensorId {
    sketch.op("Relu", &[x], Semantics::map(X, Unary::Relu))
}

/// Residual blocks without weights, whose names are numbered in order. `extra` may add to each block.
fn blocks(strides: [i64; 3], extra: impl Fn(&mut Sketch, usize, TensorId) -> TensorId) -> Analysis {
    let build = |sketch: &mut Sketch| {
        let mut x = sketch.input("x", "batch 4 32 32");
        for (block, stride) in strides.into_iter().enumerate() {
            x = sketch.conv(x, [4, 4], stride);
            let y = sketch.conv(x, [4, 4], 1);
            let y = extra(sketch, block, y);
            let sum = sketch.binary("Add", Binary::Add, x, y);
            x = relu(sketch, sum);
        }
    };
    analyse(&[], build).0
}

fn plain_blocks() -> Analysis {
    blocks([1; 3], |_, _, x| x)
}

#[test]
fn renaming_and_reordering_are_no_difference() {
    let (a, b) = (sample("healthy"), disguised(|_| ()));
    let diff = Diff::new([&a, &b], TO_THE_END).unwrap();
    assert!(diff.is_same());
    assert_eq!(diff.renamed, a.model.ops.len());
    assert!(a.model.op_ids().all(|op| diff.partner(A, op) == Some(op) && diff.partner(B, op) == Some(op)));
}

#[test]
fn one_changed_weight_is_found_under_other_names() {
    let b = disguised(|model| {
        let bias = model[STEM].input(2).unwrap();
        let Some(Constant::Inline(bytes)) = &mut model.tensors[bias.index()].constant else { panic!("a small bias") };
        bytes[4..8].copy_from_slice(&1e6f32.to_le_bytes());
        model.ops[2].attributes.push(Attribute::new("mode", AttributeValue::Int(3)));
    });
    let changed = compare(&sample("healthy"), &b)["changed"].clone();
    assert_eq!(changed.as_array().unwrap().len(), 2);
    assert_eq!(changed[0]["what"], json!(["weight B: 1 of 16 values differ, by up to 1.000e6"]));
    assert_eq!(changed[1]["what"], json!(["mode: not set -> 3"]));
}

#[test]
fn an_inserted_op_is_the_only_difference_though_all_later_names_shift() {
    let b = blocks([1; 3], |sketch, block, x| if block == 1 { relu(sketch, x) } else { x });
    assert_eq!(differences(&compare(&plain_blocks(), &b)), json!([[], ["block/Relu_6"], []]));
    assert_eq!(differences(&compare(&b, &plain_blocks())), json!([["block/Relu_6"], [], []]));
}

#[test]
fn shapes_part_at_the_cause_and_the_rest_inherit() {
    let report = compare(&plain_blocks(), &blocks([1, 2, 1], |_, _, x| x));
    let what = json!(["shape: [batch, 4, 32, 32] -> [batch, 4, 16, 16]"]);
    assert_eq!(differences(&report), json!([[], [], [["block/Conv_4", what]]]));
    assert_eq!((&report["parting"]["a"], report["changed"].as_array().unwrap().len()), (&json!("block/Conv_4"), 8));
}

#[test]
fn shapes_may_part_at_an_added_op() {
    let b = blocks([1; 3], |sketch, block, x| if block == 0 { sketch.upsample(x, &[1.0, 1.0, 2.0, 2.0]) } else { x });
    let report = compare(&plain_blocks(), &b);
    assert_eq!(report["parting"]["b"], "block/Resize_2");
}

#[test]
fn a_faithful_conversion_is_no_difference_and_its_fused_ops_stay_linked() {
    let (a, b) = (sample("healthy"), Analysis::open(CONVERTED, Options::default()).unwrap());
    let diff = Diff::new([&a, &b], TO_THE_END).unwrap();
    assert!(diff.is_same(), "{}", diff.text([&a, &b]));
    let conv = diff.partner(A, STEM).unwrap();
    assert!(diff.rewritten[A].contains(&(STEM_RELU, Rewrite::Fused(conv))));
    assert_eq!(diff.partner(A, STEM_RELU), Some(conv));
    let filter = a.model[STEM].input(1).unwrap();
    assert_eq!(diff.tensor_partner([&a, &b], A, filter), b.model[conv].input(1));
    assert!(Diff::new([&disguised(|_| ()), &b], TO_THE_END).unwrap().is_same());
}

/// A convolution and what follows it, in a format of the given name.
fn converted(format: &'static str, weight: f32, stride: i64, tail: fn(&mut Sketch, TensorId) -> TensorId) -> Analysis {
    let build = |sketch: &mut Sketch| {
        sketch.builder.format = format;
        let x = sketch.input("x", "1 2 8 8");
        let y = sketch.conv(x, [2, 2], stride);
        let filter = sketch.builder[OpId(0)].input(1).unwrap();
        sketch.builder.tensor_mut(filter).constant = Some(Constant::Inline(weight.to_le_bytes().repeat(36).into()));
        tail(sketch, y)
    };
    analyse(&[], build).0
}

#[test]
fn across_formats_a_lost_op_is_told_from_a_fused_one() {
    let normalize = |sketch: &mut Sketch, x| sketch.op("BatchNorm", &[x], Semantics::map(X, Unary::Normalize));
    let bare = |weight| converted("mnn", weight, 1, |_, x| x);
    let original = converted("onnx", 1.0, 1, normalize);
    assert_eq!(differences(&compare(&original, &bare(0.5))), json!([[], [], []]));
    assert_eq!(compare(&original, &bare(1.0))["removed"], json!(["block/BatchNorm_1"]));
    assert_eq!(compare(&converted("onnx", 1.0, 1, relu), &bare(1.0))["removed"], json!(["block/Relu_1"]));
}

#[test]
fn across_formats_a_layout_is_no_fault_but_strides_and_weights_are() {
    let original = converted("onnx", 1.0, 1, relu);
    let channels_last = converted("tflite", 1.0002, 1, |sketch, x| {
        let y = sketch.op("TRANSPOSE", &[x], Semantics::Transpose { input: X, order: Operand::Ints(vec![0, 2, 3, 1]) });
        relu(sketch, y)
    });
    assert_eq!(compare(&original, &channels_last)["changed"], json!([]));
    let what = ["strides: 1 -> 2x2", "weight input: mean 1.000e0 -> 2.000e0", "shape: [1, 2, 8, 8] -> [1, 2, 4, 4]"];
    assert_eq!(compare(&original, &converted("mnn", 2.0, 2, relu))["changed"][0]["what"], json!(what));
}

#[test]
fn a_graph_with_a_cycle_can_be_compared() {
    let looped = || {
        let build = |sketch: &mut Sketch| {
            let x = sketch.input("x", "4");
            let y = sketch.binary("Add", Binary::Add, x, x);
            sketch.builder.op_mut(OpId(0)).inputs[1].tensor = Some(y);
        };
        analyse(&[], build).0
    };
    assert_eq!(compare(&looped(), &looped())["matched"], 1);
}

#[test]
fn ops_below_a_fault_keep_their_partners() {
    let sizes = InputSizes { inputs: [("image".into(), [1, 5, 64, 64].map(Some).into())].into(), ..Default::default() };
    let failing = Analysis::open(CONVERTED, Options { sizes, ..Options::default() }).unwrap();
    let (original, working) = (sample("healthy"), Analysis::open(CONVERTED, Options::default()).unwrap());
    let [expected, diff] = [&working, &failing].map(|other| Diff::new([&original, other], TO_THE_END).unwrap());
    for op in original.model.op_ids().filter(|&op| original.category(op) != Category::Shape) {
        assert_eq!(diff.partner(A, op), expected.partner(A, op), "{}", original.model[op].name);
    }
    assert!(diff.added.is_empty() && diff.removed.is_empty());
    assert_eq!(diff.parting.unwrap().title([&original, &failing]), "Input image");
}

#[test]
fn inputs_and_outputs_pair_across_layouts_and_orders() {
    let model = |format, name: &str, shape: &str, is_reversed: bool| {
        let build = |sketch: &mut Sketch| {
            sketch.builder.format = format;
            let x = sketch.input(name, shape);
            let mut outputs = [relu(sketch, x), sketch.mean(x, &[1, 2, 3], false)];
            outputs.iter().for_each(|&output| sketch.builder.tensor_mut(output).name += name);
            if is_reversed {
                outputs.reverse();
            }
            sketch.builder.graph_mut(GraphId::MAIN).outputs.extend(outputs);
        };
        analyse(&[], build).0
    };
    let report = compare(&model("onnx", "a", "n 1 rows columns", false), &model("tflite", "b", "1 28 20 1", true));
    assert_eq!((differences(&report), &report["parting"]), (json!([[], [], []]), &Value::Null));
}

#[test]
fn a_fused_activation_must_be_the_same_one() {
    fn fused(sketch: &mut Sketch, x: TensorId, name: &'static str) -> TensorId {
        sketch.builder.ops[0].attributes.push(Attribute::new("activation_type", AttributeValue::Text(name.into())));
        x
    }
    let swish = converted("onnx", 1.0, 1, |sketch, x| {
        let gate = sketch.op("Sigmoid", &[x], Semantics::map(X, Unary::Sigmoid));
        sketch.binary("Mul", Binary::Mul, x, gate)
    });
    let fused_swish = converted("tnn", 1.0, 1, |sketch, x| fused(sketch, x, "swish"));
    assert_eq!(differences(&compare(&swish, &fused_swish)), json!([[], [], []]));
    let report = compare(&converted("onnx", 1.0, 1, relu), &fused_swish);
    assert_eq!(report["removed"], json!(["block/Relu_1"]));
    assert_eq!(report["changed"][0]["what"], json!(["fused activation: none -> other than relu"]));
}
