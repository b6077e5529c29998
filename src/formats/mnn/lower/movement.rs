//! Ops that rearrange, select or create elements, and those that compute shapes.

use super::*;
use crate::formats::mnn::{layout, runtime_dtype};

pub fn lower(node: &Node) -> Option<Lowering> {
    let options = node.options;
    let axis = options.int("axis");
    let input = |slot| node.input(slot);
    let count = |size| {
        let step = Semantics::Sizes { sizes: vec![size], scalar: true, dtype: DType::Int32 };
        Plan::from(step).with_layout(node.native.default_layout).into()
    };
    Some(match node.op_type {
        "Identity" if node.outputs == 1 => Semantics::map(X, Unary::Identity).into(),
        "Identity" => Plan::from(Semantics::Copies { input: X }).with_outputs(node.inputs()).into(),
        "ConvertTensor" => convert(layout(options.text("dest"))?),
        "Shape" => shape(node),
        "Rank" => count(Size::Rank(X)),
        "Size" => count(Size::Count(X)),
        "Reshape" | "QuantizedReshape" => reshape(node),
        "Flatten" => match options.int("endAxis") {
            0 => Semantics::Matrix { input: X, axis }.into(),
            last => Semantics::Flatten { input: X, first: axis, last }.into(),
        },
        "Squeeze" => Semantics::squeeze(X, node.list_or_input("squeezeDims", 1)).into(),
        "Unsqueeze" => Semantics::unsqueeze(X, node.list_or_input("squeezeDims", 1)).into(),
        "ExpandDims" => Semantics::unsqueeze(X, node.input_or(1, Operand::Int(axis))).into(),
        "Permute" | "Transpose" => Semantics::Transpose { input: X, order: node.list_or_input("dims", 1) }.into(),
        "Concat" | "QuantizedConcat" => Semantics::concat(node.inputs(), axis).into(),
        "Pack" => Lowering::late(move |forms| Some(pack(forms, axis))),
        "Unpack" => unpack(axis, node.outputs),
        "Slice" => split(node),
        "SliceTf" => Semantics::from(Slice {
            input: X,
            starts: input(1),
            ends: input(2),
            ends_are_lengths: true,
            ..Slice::default()
        })
        .into(),
        "StridedSlice" => strided_slice(node).into(),
        "Crop" => {
            let parts = [Part::Span(X, 0, Some(axis)), Part::Span(input(1), axis, None)];
            formula(Category::Data, [Output::new(X, parts)]).into()
        }
        // An embedding table that is read from disk has only its shape here.
        "GatherV2" if options.has("dims") => {
            let row = options.ints("dims").iter().skip(1).map(|&size| Part::from(size));
            let shape = std::iter::once(Part::Span(X, 0, None)).chain(row);
            let output = Output::new(runtime_dtype(options.text("dtype")), shape);
            formula(Category::Data, [output]).with_layout(layout(options.text("dformat"))).into()
        }
        "Gather" | "GatherV2" => {
            let axis = if options.has("axis") { Operand::Int(axis) } else { node.input_or(2, Operand::Int(0)) };
            Semantics::Gather { input: X, indices: input(1), axis, batch_dims: 0 }.into()
        }
        "GatherND" => Semantics::GatherNd { input: X, indices: input(1), batch_dims: axis }.into(),
        "GatherElements" => formula(Category::Data, [Output::shaped_like(X, input(1))]).into(),
        "ScatterElements" | "Reverse" | "ReverseSequence" => formula(Category::Data, [Output::like(X)]).into(),
        "ScatterNd" => in_layout_of(1, formula(Category::Data, [Output::new(input(1), [Part::Values(input(2))])])),
        "Padding" => {
            Semantics::Pad { input: X, amounts: input(1), order: PadOrder::Pairs, axes: Operand::Absent }.into()
        }
        "Tile" => Semantics::Tile { input: X, repeats: input(1) }.into(),
        // With an axis, the input's axes are matched from the first, and the shape is taken as given.
        "BroadcastTo" if axis != 0 => formula(Category::Data, [Output::new(X, [Part::Values(input(1))])]).into(),
        "BroadcastTo" => Semantics::Expand { input: X, shape: input(1) }.into(),
        "Fill" => Lowering::late(fill),
        "ZerosLike" => tensorflow::zeros_like(X).into(),
        "RandomUniform" | "RandomNormal" => {
            Semantics::Fill { shape: X, value: Operand::Absent, dtype: runtime_dtype(options.text("type")).into() }
                .into()
        }
        "Range" => {
            let range = Semantics::Range { start: X, end: input(1), step: input(2), dtype: X.into() };
            // The runtime has no case for bfloat16, and gives an empty tensor without a message.
            by_input(move |form| {
                Some(if form.dtype == Some(DType::Bfloat16) {
                    formula(Category::Data, [Output::new(X, [0])])
                } else {
                    range.clone().into()
                })
            })
        }
        "LinSpace" => formula(Category::Data, [Output::new(DType::Float32, [Size::Value(input(2), 0)])]).into(),
        "OneHot" => {
            let output = tensorflow::one_hot(input(2), X, Size::Value(input(1), 0), axis);
            // The runtime reads the bits of a float depth as an integer.
            Lowering::late(move |forms| {
                forms.get(1)?.dtype?.is_integer().then(|| formula(Category::Data, [output.clone()]))
            })
        }
        _ => return sequence(node),
    })
}

/// The order of axes that takes a tensor from one layout to the other, where that is not the same order.
fn reordering(rank: usize, from: Layout, to: Layout) -> Option<Vec<i64>> {
    let mut order: Vec<_> = (0..rank as i64).collect();
    match (from == Layout::Nhwc, to == Layout::Nhwc) {
        (false, true) if rank > 2 => order[1..].rotate_left(1),
        (true, false) if rank > 2 => order[1..].rotate_right(1),
        _ => return None,
    }
    Some(order)
}

/// The runtime goes by the input's actual layout, whatever `source` says.
fn convert(to: Layout) -> Lowering {
    by_input(move |form| {
        let step = match form.rank().zip(form.layout) {
            Some((rank, from)) => match reordering(rank, from, to) {
                Some(order) => Semantics::Transpose { input: X, order: Operand::Ints(order) },
                None => Semantics::map(X, Unary::Identity),
            },
            None => Semantics::formula(Category::Shape, [Output { dtype: X.into(), shape: None }]),
        };
        Some(Plan::from(step).with_layout(to))
    })
}

fn shape(node: &Node) -> Lowering {
    let options = node.options;
    let start = if options.flag("hasStart") { options.int("start") } else { 0 };
    let end = options.flag("hasEnd").then(|| options.int("end"));
    let answer_layout = node.native.default_layout;
    by_input(move |form| {
        let mut plan = Plan::default().with_layout(answer_layout);
        let mut input = X;
        if form.layout == Some(Layout::Nc4hw4) && answer_layout == Some(Layout::Nhwc) {
            // The answer has four entries at any rank, and only at rank 4 are they all meaningful.
            if form.rank() != Some(4) {
                return Some(plan.then(Semantics::formula(Category::Shape, [Output::new(DType::Int32, [4])])));
            }
            input = plan.push(Semantics::Transpose { input, order: Operand::Ints(vec![0, 2, 3, 1]) });
        }
        Some(plan.then(Semantics::ShapeOf { input, start, end, dtype: DType::Int32 }))
    })
}

fn reshape(node: &Node) -> Lowering {
    if node.native.inputs < 2 {
        return Semantics::reshape(X, Operand::Ints(node.options.ints("dims").to_vec())).into();
    }
    let lists_channels_last = matches!(node.options.text("dimType"), "NHWC" | "");
    Lowering::late(move |forms| {
        let [data, target, ..] = forms else { return None };
        let mut plan = Plan::default();
        let mut shape = Operand::Input(1);
        if lists_channels_last && data.layout == Some(Layout::Nc4hw4) {
            let length = target.size(0)?;
            let entries = [0, 3, 1, 2].into_iter().take(length as usize);
            // A shorter list is reordered all the same, with whatever follows it in memory.
            let entry = |at| if at < length { Size::Value(shape.clone(), at) } else { Size::Fixed(-1) };
            shape = plan
                .push(Semantics::sizes((length == 4 || length <= 2).then(|| entries.map(entry).collect::<Vec<_>>())?));
        }
        Some(plan.then(Semantics::Reshape { input: X, shape, zero_copies: target.layout != Some(Layout::Nhwc) }))
    })
}

/// A shape that is itself a scalar counts as empty.
fn fill(forms: &[Form]) -> Option<Plan> {
    let shape = if forms.first()?.rank() == Some(0) { Operand::Ints(Vec::new()) } else { X };
    let step = Semantics::Fill { shape, value: Operand::Input(1), dtype: Type::Natural };
    Some(Plan::from(step).with_layout(forms.get(1)?.layout))
}

/// Only the first input's shape counts, and the converter does stack scalars with one-element vectors.
fn pack(forms: &[Form], axis: i64) -> Plan {
    let mut plan = Plan::default();
    let mut inputs = Operand::inputs(forms.len());
    for (input, form) in inputs.iter_mut().zip(forms) {
        if form.rank().zip(forms[0].rank()).is_some_and(|(rank, first)| rank != first) {
            let shape = plan.push(Semantics::ShapeOf { input: X, start: 0, end: None, dtype: DType::Int32 });
            *input = plan.push(Semantics::reshape(input.clone(), shape));
        }
    }
    plan.then(Semantics::Concat { inputs, axis: Operand::Int(axis), new_axis: true })
}

/// The op may list fewer outputs than the axis has entries.
fn unpack(axis: i64, outputs: usize) -> Lowering {
    let part =
        |index| Semantics::Gather { input: X, indices: Operand::Int(index), axis: Operand::Int(axis), batch_dims: 0 };
    let mut plan = Plan::default();
    let outputs = (0..outputs as i64).map(|index| plan.push(part(index))).collect();
    plan.with_outputs(outputs).into()
}

/// `slicePoints` holds positions for Caffe, and for the rest either the sizes or one number.
fn split(node: &Node) -> Lowering {
    let (axis, points, source) =
        (node.options.int("axis"), node.options.ints("slicePoints"), node.options.text("sourceType"));
    let step =
        move |sizes, count| Semantics::Split { input: X, axis: Operand::Int(axis), sizes, count, drop_axis: false };
    let count = node.outputs;
    // Equal parts round down, and what is left over is dropped.
    let equal_parts = |size: Size| {
        let mut plan = Plan::default();
        let sizes = plan.push(Semantics::sizes([vec![size; count], vec![Size::Fixed(-1)]].concat()));
        plan.then(step(sizes, count + 1)).into()
    };
    match points {
        _ if source == "CAFFE" => {
            let sizes = points.iter().zip(std::iter::once(&0).chain(points)).map(|(point, previous)| point - previous);
            step(Operand::Ints(sizes.chain([-1]).collect()), points.len() + 1).into()
        }
        _ if node.native.inputs > 1 => step(Operand::Input(1), count).into(),
        &[size] if source == "TORCH" => equal_parts(size.into()),
        &[parts] if source == "TENSORFLOW" => equal_parts(dim(axis) / parts.max(1)),
        [] | [_] => equal_parts(dim(axis) / count.max(1) as i64),
        _ => step(Operand::Ints(points.to_vec()), points.len()).into(),
    }
}

fn strided_slice(node: &Node) -> Semantics {
    let names = ["beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask"];
    let masks = tensorflow::slice_masks(names.map(|name| node.options.int(name)));
    let (axes, steps) = match node.options.text("fromType") {
        "ONNX" => (node.input(3), node.input(4)),
        // With a fifth input, the op writes that into the slice.
        _ if node.native.inputs == 5 => return Semantics::formula(Category::Data, [Output::like(X)]),
        _ => (Operand::Absent, node.input(3)),
    };
    Slice { input: X, starts: node.input(1), ends: node.input(2), axes, steps, ends_are_lengths: false, masks }.into()
}

/// Tensor arrays. The first input is a handle, and the last the array itself.
fn sequence(node: &Node) -> Option<Lowering> {
    let options = node.options;
    let sequence = node.input(node.native.inputs.wrapping_sub(1));
    let (position, item, axis) = (node.input(1), node.input(2), options.int("axis"));
    let step = match node.op_type.strip_prefix("TensorArray")? {
        "" => {
            let empty = SequenceOp::Construct { items: Vec::new(), dtype: runtime_dtype(options.text("T")).into() };
            let plan = Plan::from(Semantics::from(empty)).with_outputs(vec![Operand::Step(0, 0); 2]);
            return Some(plan.with_layout(node.native.default_layout).into());
        }
        "Size" => return Some(formula(Category::Shape, [Output::new(DType::Int32, [1])]).into()),
        "Gather" => {
            let first = SequenceOp::At { sequence, position: Operand::Int(0) };
            let stacked = Output::new(
                Operand::Step(0, 0),
                [Size::Dim(position, 0).into(), Part::Span(Operand::Step(0, 0), 0, None)],
            );
            return Some(Plan::from(Semantics::from(first)).then(Semantics::formula(Category::Data, [stacked])).into());
        }
        "Read" => SequenceOp::At { sequence, position },
        "Write" => SequenceOp::Write { sequence, item, position },
        "Insert" => SequenceOp::Insert { sequence, item, position },
        "Erase" => SequenceOp::Erase { sequence, position },
        "Concat" => SequenceOp::Concat { sequence, axis, new_axis: options.flag("new_axis") },
        "Scatter" => SequenceOp::Split { input: item, axis: 0, sizes: Operand::Absent, keep_dims: false },
        "Split" => {
            let keep_dims = options.flag("keepdims");
            SequenceOp::Split {
                input: position,
                axis,
                sizes: if keep_dims { item } else { Operand::Absent },
                keep_dims,
            }
        }
        _ => return None,
    };
    Some(Semantics::from(step).into())
}
