use opscope::analysis::{Analysis, Options};
use opscope::cost::{Amount, Breakdown, Costs};
use opscope::model::*;

use crate::sample;
use crate::sketch::{Sketch, X, Y, analyse};

fn exactly(known: u64) -> Amount {
    Some(known).into()
}

fn window(kernel: i64, stride: i64) -> Window {
    let padding = Padding::Explicit(vec![(kernel / 2, kernel / 2); 2]);
    Window { kernel: vec![kernel; 2], strides: vec![stride; 2], padding, ..Window::default() }
}

fn normalize(sketch: &mut Sketch, x: TensorId, channels: i64) -> TensorId {
    let inputs = [x, sketch.weight("gain", &[channels]), sketch.weight("bias", &[channels])];
    sketch.op("Normalize", &inputs, Semantics::map(X, Unary::Normalize))
}

fn conv(sketch: &mut Sketch, x: TensorId, [inputs, outputs]: [i64; 2], kernel: i64, stride: i64) -> TensorId {
    let filter = sketch.weight("filter", &[outputs, inputs, kernel, kernel]);
    let step = Conv::new(X, Filter::Tensor(Y, FilterOrder::OutInKernel), window(kernel, stride));
    let y = sketch.op("Conv", &[x, filter], Semantics::from(step));
    normalize(sketch, y, outputs)
}

fn matmul(sketch: &mut Sketch, a: TensorId, b: TensorId) -> TensorId {
    sketch.op("MatMul", &[a, b], Semantics::matmul(X, Y))
}

fn dense(sketch: &mut Sketch, x: TensorId, inputs: i64, outputs: i64) -> TensorId {
    let (weight, bias) = (sketch.weight("weight", &[inputs, outputs]), sketch.weight("bias", &[outputs]));
    let y = matmul(sketch, x, weight);
    sketch.binary("Add", Binary::Add, y, bias)
}

#[test]
fn resnet_50_costs_what_is_published() {
    let (analysis, _) = analyse(&[], |sketch| {
        let image = sketch.input("image", "batch 3 224 224");
        let stem = conv(sketch, image, [3, 64], 7, 2);
        let pool = Pool { input: X, extent: PoolExtent::Window(window(3, 2)), channels: Channels::First };
        let (mut x, mut channels) = (sketch.op("MaxPool", &[stem], Semantics::from(pool)), 64);
        for (width, blocks, stride) in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)] {
            for block in 0..blocks {
                let y = conv(sketch, x, [channels, width], 1, 1);
                let y = conv(sketch, y, [width, width], 3, if block == 0 { stride } else { 1 });
                let y = conv(sketch, y, [width, 4 * width], 1, 1);
                let skip = if block == 0 { conv(sketch, x, [channels, 4 * width], 1, stride) } else { x };
                (x, channels) = (sketch.binary("Add", Binary::Add, y, skip), 4 * width);
            }
        }
        let pooled = sketch.mean(x, &[2, 3], false);
        dense(sketch, pooled, 2048, 1000)
    });
    let costs = Costs::of(&analysis);
    assert_eq!(costs.total.parameters, exactly(25_557_032));
    assert_eq!(costs.total.multiply_accumulates.abbreviated(""), "4.09 G");
    assert_eq!(costs.caveats, ["Counted with batch = 1."]);
}

fn bert_base(sketch: &mut Sketch) {
    let ids = sketch.typed_input("ids", DType::Int64, "1 tokens");
    let [words, positions, types] = [30522, 512, 2].map(|rows| {
        let table = sketch.weight("table", &[rows, 768]);
        sketch.op(
            "Gather",
            &[table, ids],
            Semantics::Gather { input: X, indices: Y, axis: Operand::Int(0), batch_dims: 0 },
        )
    });
    let sum = sketch.op("Sum", &[words, positions, types], Semantics::elementwise(Binary::Add, Operand::inputs(3)));
    let mut x = normalize(sketch, sum, 768);
    for _ in 0..12 {
        let [query, key, value] = [[12, -1, 64], [12, 64, -1], [12, -1, 64]].map(|heads| {
            let projected = dense(sketch, x, 768, 768);
            sketch.reshape(projected, &heads)
        });
        let scores = matmul(sketch, query, key);
        x = matmul(sketch, scores, value);
        x = sketch.reshape(x, &[1, -1, 768]);
        x = dense(sketch, x, 768, 768);
        x = normalize(sketch, x, 768);
        x = dense(sketch, x, 768, 3072);
        x = dense(sketch, x, 3072, 768);
        x = normalize(sketch, x, 768);
    }
    let pooled = sketch.mean(x, &[1], false);
    dense(sketch, pooled, 768, 768);
}

#[test]
fn bert_base_costs_what_is_published() {
    let total = Costs::of(&analyse(&[("tokens", 128)], bert_base).0).total;
    assert_eq!(total.parameters, exactly(109_482_240));
    assert_eq!(total.multiply_accumulates.abbreviated(""), "11.2 G");
}

#[test]
fn an_open_size_makes_a_lower_bound_and_is_named() {
    let costs = Costs::of(&analyse(&[], bert_base).0);
    assert_eq!(costs.total.multiply_accumulates.abbreviated(""), "≥ 590 k");
    assert_eq!(costs.caveats, ["Enter a size for tokens to count the rest."]);
}

#[test]
fn a_shared_weight_counts_once_at_its_layer_and_an_unknown_op_is_not_free() {
    let (analysis, ()) = analyse(&[], |sketch| {
        let (x, stored) = (sketch.input("x", "2 4"), sketch.weight("weight", &[16]));
        let weight = sketch.reshape(stored, &[4, 4]);
        let y = matmul(sketch, x, weight);
        let z = matmul(sketch, y, weight);
        sketch.op("Custom", &[z], Lowering::Opaque);
    });
    let costs = Costs::of(&analysis);
    assert_eq!([0, 1, 2].map(|op| costs[OpId(op)].parameters.known), [0, 16, 0]);
    assert_eq!([0, 1].map(|op| costs[OpId(op)].activation_bytes), [exactly(0), exactly(32)]);
    assert_eq!(costs.total.multiply_accumulates, Amount { known: 64, missing: 1 });
    assert_eq!(costs.caveats[0], "Multiply-adds are not counted for 1 Custom.");
}

#[test]
fn layers_below_a_fault_are_unknown_and_groups_add_up() {
    let analysis = sample("broadcast-fault");
    let costs = Costs::of(&analysis);
    assert_eq!(costs[analysis.model.op_named("head/smooth/Conv").unwrap()].multiply_accumulates, Amount::MISSING);
    let groups = costs.rows(&analysis.model, Breakdown::Group, || opscope::scene::Outline::new(&analysis).into());
    let outermost = groups.iter().filter(|row| !row.name.contains('/'));
    assert_eq!(outermost.map(|row| row.cost.parameters.known).sum::<u64>(), costs.total.parameters.known);
}

#[test]
fn amounts_round_to_three_figures() {
    let texts = [0, 999, 1000, 9_996, 999_600, u64::MAX].map(|known| exactly(known).abbreviated("B"));
    assert_eq!(texts, ["0 B", "999 B", "1.00 kB", "10.0 kB", "1.00 MB", "18.4 EB"]);
}

/// The multiply-accumulates of the op that gives each tensor, in a fixture.
fn work_of<const N: usize>(path: &str, tensors: [&str; N]) -> [Amount; N] {
    work_at(path, Options::default(), tensors)
}

fn work_at<const N: usize>(path: &str, options: Options, tensors: [&str; N]) -> [Amount; N] {
    let analysis = Analysis::open(format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR")), options).unwrap();
    let (model, costs) = (&analysis.model, Costs::of(&analysis));
    tensors.map(|name| costs[model[model.tensor_named(name).unwrap()].producer.unwrap()].multiply_accumulates)
}

#[test]
fn a_recurrent_layer_applies_each_gate_at_each_step() {
    // 5 steps of 2 sequences, from 8 features to 6.
    let gate = 5 * 2 * 6 * (8 + 6);
    assert_eq!(work_of("onnx/recurrent-ops.onnx", ["lstm", "gru", "rnn"]), [2 * 4 * gate, 3 * gate, gate].map(exactly));

    // 10 steps: a bidirectional GRU from 8 to 6, an LSTM from 12 to 10 projected to 8, and self-attention of width 8.
    let mut options = Options::default();
    options.sizes.inputs.insert("in0".into(), vec![Some(10), Some(40)]);
    let each_step = [2 * 3 * 6 * (8 + 6), 4 * 10 * (12 + 8) + 10 * 8, 4 * 8 * 8 + 2 * 10 * 8];
    assert_eq!(work_at("ncnn/speech.param", options, ["6", "7", "10"]), each_step.map(|step| exactly(10 * step)));
}

#[test]
fn fused_attention_costs_what_its_products_would() {
    // 2 sequences of 5 queries.
    let attention = |keys: u64, key_width: u64, value_width: u64| 2 * 5 * keys * (key_width + value_width);
    let expected = [
        2 * 5 * 32 * 96 + attention(5, 32, 32),
        2 * 5 * 32 * 112 + attention(5, 32, 48),
        2 * 5 * 32 * 96 + attention(3 + 5, 32, 32),
        attention(7, 32, 48),
        attention(3 + 5, 32, 32),
        // One token with 4 heads of 16, and 3 tokens before it.
        4 * (3 + 1) * (16 + 16),
    ];
    let names = ["attention", "uneven_attention", "cached", "cross", "next", "grown"];
    assert_eq!(work_of("onnx/transformer-ops.onnx", names), expected.map(exactly));
    let expected = [2 * 5 * 64 * 4 * 64 + attention(5, 64, 64), attention(7, 64, 64), 2 * 5 * 64 * 128];
    assert_eq!(work_of("paddle/ops/transformer.pdmodel", ["block", "attended", "projected"]), expected.map(exactly));
}
