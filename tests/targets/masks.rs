//! Constants too large to be copied out of the file, under a target that computes in float16.

use std::sync::Arc;

use opscope::model::*;
use tempfile::NamedTempFile;

use crate::build::*;
use crate::sketch::{Sketch, X};
use crate::{fires, silent};

const TOKENS: i64 = 256;

/// A mask that is `value` in its last row and 0 elsewhere.
fn mask_file(value: f32) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let element = |position| if position / TOKENS == TOKENS - 1 { value } else { 0.0 };
    std::fs::write(&file, (0..TOKENS * TOKENS).map(element).flat_map(f32::to_le_bytes).collect::<Vec<_>>()).unwrap();
    file
}

/// The start of the file, as a constant.
fn stored(sketch: &mut Sketch, file: &NamedTempFile, sizes: &[i64]) -> TensorId {
    let metadata = file.path().metadata().unwrap();
    let weights = WeightFile { path: file.path().into(), length: metadata.len(), modified: metadata.modified().ok() };
    let length = sizes.iter().product::<i64>() as u64 * 4;
    let data = Constant::Stored(Extent { file: sketch.builder.add_file(weights), offset: 0, length });
    sketch.builder.add_constant(GraphId::MAIN, "mask", DType::Float32, sizes, data)
}

/// Adds `biases` constants to the scores, and then the mask, which is reshaped first.
fn attention(file: &NamedTempFile, biases: usize) -> Arc<Model> {
    model("tnn", |s| {
        let mut scores = s.input("scores", "1 4 256 256");
        for _ in 0..biases {
            let bias = stored(s, file, &[TOKENS]);
            scores = s.binary("Add", Binary::Add, scores, bias);
        }
        let mask = stored(s, file, &[TOKENS, TOKENS]);
        let mask = s.op("Unsqueeze", &[mask], Semantics::unsqueeze(X, Operand::Ints(vec![0, 1])));
        let masked = s.binary("Add", Binary::Add, scores, mask);
        s.softmax(masked, 3, AxisSpan::Listed)
    })
}

#[test]
fn a_full_size_mask_is_read() {
    fires("precision-risk__mask", &attention(&mask_file(f32::MIN), 0), "tnn-opencl");
    silent(&attention(&mask_file(f32::MIN), 0), "tnn");
    silent(&attention(&mask_file(-1e4), 0), "tnn-opencl");
    silent(&attention(&mask_file(f32::NEG_INFINITY), 0), "tnn-opencl");
}

#[test]
fn a_mask_is_found_behind_more_biases_than_may_be_read() {
    assert_eq!(severities(&attention(&mask_file(-1e9), 1000), "tnn-opencl"), [Severity::Warning]);
}

#[test]
fn a_file_that_has_gone_gives_no_finding() {
    let model = attention(&mask_file(-1e9), 0);
    silent(&model, "tnn-opencl");
}

#[test]
fn a_mask_that_is_filled_at_run_time_is_seen() {
    let filled = model("tnn", |s| {
        let shape = Operand::Ints(vec![TOKENS; 2]);
        let mask = s.op(
            "ConstantOfShape",
            &[],
            Semantics::Fill { shape, value: Operand::Float(-1e9), dtype: DType::Float32.into() },
        );
        let scores = s.input("scores", "1 4 256 256");
        s.binary("Add", Binary::Add, scores, mask)
    });
    assert_eq!(severities(&filled, "tnn-opencl"), [Severity::Warning]);
}

#[test]
fn a_cast_reads_a_mask_but_not_the_weights_of_a_layer() {
    let file = mask_file(-1e9);
    let cast = |reader: Semantics| {
        model("onnx", |s| {
            let (x, constant) = (s.typed_input("x", DType::Float16, "256 256"), stored(s, &file, &[TOKENS, TOKENS]));
            let half = s.op("Cast", &[constant], Semantics::cast(X, DType::Float16));
            s.op("Reader", &[x, half], reader)
        })
    };
    assert_eq!(severities(&cast(Semantics::elementwise(Binary::Add, Operand::inputs(2))), ""), [Severity::Warning]);
    silent(&cast(Semantics::matmul(X, Operand::Input(1))), "");
}
