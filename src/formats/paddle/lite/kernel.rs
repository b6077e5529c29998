//! What `opt` adds to an op: the kernel it chose, fused activations and the scales of quantised weights.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::super::desc::OpDesc;
use crate::model::{Builder, DType, Op, OpId, Quantization, TensorId};

const TARGETS: [&str; 19] = [
    "unknown",
    "host",
    "x86",
    "cuda",
    "arm",
    "opencl",
    "any",
    "fpga",
    "npu",
    "xpu",
    "bm",
    "mlu",
    "rknpu",
    "apu",
    "huawei_ascend_npu",
    "imagination_nna",
    "intel_fpga",
    "metal",
    "nnadapter",
];
const PRECISIONS: [&str; 11] =
    ["unknown", "float32", "int8", "int32", "any", "float16", "bool", "int64", "int16", "uint8", "float64"];
const LAYOUTS: [&str; 9] = [
    "unknown",
    "NCHW",
    "any",
    "NHWC",
    "ImageDefault",
    "ImageFolder",
    "ImageNW",
    "MetalTexture2DArray",
    "MetalTexture2D",
];

/// Spells out the kernel attribute, which is `op/alias/target/precision/layout`.
pub fn describe(op: &mut OpDesc) {
    let text = |name| op.attribute(name).and_then(|value| value.text()).filter(|text| !text.is_empty());
    let mut notes = Vec::new();
    if let Some((_, alias, target, precision, layout)) =
        text("__@kernel_type_attr@__").and_then(|kernel| kernel.split('/').collect_tuple())
    {
        let name = |names: &[&str], code: &str| {
            code.parse().ok().and_then(|code: usize| names.get(code).copied()).unwrap_or(code).to_owned()
        };
        notes.push(("kernel".into(), alias.to_owned()));
        notes.push(("target".into(), name(&TARGETS, target)));
        notes.push(("precision".into(), name(&PRECISIONS, precision)));
        notes.push(("layout".into(), name(&LAYOUTS, layout)));
    }
    notes.extend(text("act_type").or(text("activation_type")).map(|act| ("activation".into(), act.to_owned())));
    op.notes.extend(notes);
}

/// Counts the ops on each target, so that a fall-back to the CPU shows at a glance.
pub fn summarise(builder: &mut Builder) {
    let working = builder.ops.iter().filter(|op| !matches!(op.title(), "feed" | "fetch"));
    let counts = working.filter_map(|op| op.note("target")).counts();
    let counts = counts.into_iter().sorted_by_key(|&(target, count)| (std::cmp::Reverse(count), target));
    let summary = counts.map(|(target, count)| format!("{target} ({count})")).join(", ");
    builder.add_property("Kernels", summary);
}

/// Old converters record no type for an input, but the kernel that they chose to read it has one.
pub fn type_inputs(builder: &mut Builder, first_readers: &FxHashMap<TensorId, OpId>) {
    for input in builder.main().inputs.clone() {
        let reader = first_readers.get(&input).map(|&op| &builder[op]);
        let reader = reader.filter(|op| op.input(0) == Some(input) && matches!(&*op.inputs[0].role, "X" | "Input"));
        let is_float =
            reader.is_some_and(|op| op.note("precision") == Some("float32") && op.note("kernel") == Some("def"));
        let tensor = builder.tensor_mut(input);
        tensor.dtype = tensor.dtype.or(is_float.then_some(DType::Float32));
    }
}

pub fn attach_scales(builder: &mut Builder) {
    let scales: Vec<_> = builder.ops.iter().flat_map(|op| weight_scales(builder, op)).collect();
    for (tensor, quantization) in scales {
        builder.tensor_mut(tensor).quantization = Some(Box::new(quantization));
    }
}

fn weight_scales<'a>(builder: &'a Builder, op: &'a Op) -> impl Iterator<Item = (TensorId, Quantization)> + 'a {
    op.inputs.iter().take(8).filter_map(|port| {
        let tensor = &builder[port.tensor?];
        if tensor.constant.is_none() || !tensor.dtype?.is_integer() {
            return None;
        }
        let names = [format!("{}_quant_scale", tensor.name), format!("{}0_scale", port.role), "weight_scale".into()];
        let scales = names.iter().find_map(|name| op.attribute(name)?.floats())?;
        let outputs_first =
            tensor.shape.as_ref()?.len() == 1 || op.op_type.contains("conv") && !op.op_type.ends_with("transpose");
        let quantization = Quantization {
            scales: scales.iter().map(|&scale| scale as f32).collect(),
            zero_points: [].into(),
            axis: (scales.len() > 1).then_some(i64::from(!outputs_first)),
        };
        Some((port.tensor?, quantization))
    })
}
