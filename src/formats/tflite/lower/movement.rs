//! Ops that rearrange, select or create elements, and those that compute shapes.

use super::*;

pub fn lower(node: &Node) -> Option<Lowering> {
    let options = node.options;
    let axis = Operand::Int(options.int("axis"));
    let (dtype, count) = (node.dtype(0), node.op.outputs.len());
    let step = match node.op_type {
        "SHAPE" => Semantics::ShapeOf { input: X, start: 0, end: None, dtype: dtype? },
        "RANK" => Semantics::Sizes { sizes: vec![Size::Rank(X)], scalar: true, dtype: dtype? },
        "RESHAPE" => Semantics::Reshape { input: X, shape: reshape_target(node), zero_copies: false },
        "SQUEEZE" => Semantics::squeeze(X, node.list("squeeze_dims")),
        "EXPAND_DIMS" => Semantics::unsqueeze(X, Input(1)),
        "TRANSPOSE" => Semantics::Transpose { input: X, order: Input(1) },
        "STABLEHLO_TRANSPOSE" => Semantics::Transpose { input: X, order: node.list("permutation") },
        "CONCATENATION" => Semantics::Concat { inputs: node.inputs(), axis, new_axis: false },
        "STABLEHLO_CONCATENATE" => Semantics::concat(node.inputs(), options.int("dimension")),
        "PACK" => Semantics::Concat { inputs: node.inputs(), axis, new_axis: true },
        "UNPACK" => Semantics::Split { input: X, axis, sizes: Operand::Absent, count, drop_axis: true },
        "SPLIT" => Semantics::Split { input: Input(1), axis: X, sizes: Operand::Absent, count, drop_axis: false },
        "SPLIT_V" => Semantics::Split { input: X, axis: Input(2), sizes: Input(1), count, drop_axis: false },
        "SLICE" => {
            Slice { input: X, starts: Input(1), ends: Input(2), ends_are_lengths: true, ..Slice::default() }.into()
        }
        "STABLEHLO_SLICE" => {
            let [starts, ends, steps] = ["start_indices", "limit_indices", "strides"].map(|name| node.list(name));
            Slice { input: X, starts, ends, steps, ..Slice::default() }.into()
        }
        "STRIDED_SLICE" => return Some(strided_slice(options).into()),
        "GATHER" => Semantics::Gather { input: X, indices: Input(1), axis, batch_dims: options.int("batch_dims") },
        "GATHER_ND" => Semantics::GatherNd { input: X, indices: Input(1), batch_dims: 0 },
        "PAD" | "PADV2" | "MIRROR_PAD" => {
            Semantics::Pad { input: X, amounts: Input(1), order: PadOrder::Pairs, axes: Operand::Absent }
        }
        "TILE" => Semantics::Tile { input: X, repeats: Input(1) },
        "BROADCAST_TO" => Semantics::Expand { input: X, shape: Input(1) },
        "FILL" => Semantics::Fill { shape: X, value: Input(1), dtype: dtype.into() },
        "RANDOM_UNIFORM" | "RANDOM_STANDARD_NORMAL" => {
            Semantics::Fill { shape: X, value: Operand::Absent, dtype: dtype.into() }
        }
        "RANGE" => Semantics::Range { start: X, end: Input(1), step: Input(2), dtype: dtype.into() },
        "ZEROS_LIKE" => return Some(tensorflow::zeros_like(X).into()),
        "BROADCAST_ARGS" => {
            let mut plan = Plan::default();
            let input = plan.push(Semantics::Fill { shape: X, value: Operand::Absent, dtype: dtype.into() });
            let input = plan.push(Semantics::Expand { input, shape: Input(1) });
            return Some(plan.then(Semantics::ShapeOf { input, start: 0, end: None, dtype: dtype? }).into());
        }
        "ONE_HOT" => Semantics::formula(
            Category::Data,
            [tensorflow::one_hot(dtype, X, Size::Value(Input(1), 0), options.int("axis"))],
        ),
        "SPACE_TO_BATCH_ND" | "BATCH_TO_SPACE_ND" => {
            let folds = node.op_type == "SPACE_TO_BATCH_ND";
            return Some(Lowering::late(move |forms| {
                let output = tensorflow::space_batch(X, 1, forms.get(1)?.size(0)?, [&Input(1), &Input(2)], folds)?;
                Some(Semantics::formula(Category::Shape, [output]).into())
            }));
        }
        _ => return by_formula(node),
    };
    Some(step.into())
}

fn by_formula(node: &Node) -> Option<Lowering> {
    let block = node.options.int("block_size");
    let data = |parts: Vec<Part>| node.shaped(Category::Data, parts);
    Some(match node.op_type {
        "DEPTH_TO_SPACE" => {
            node.shaped(Category::Shape, [dim(0), dim(1) * block, dim(2) * block, dim(3) / block / block])
        }
        "SPACE_TO_DEPTH" => {
            node.shaped(Category::Shape, [dim(0), dim(1) / block, dim(2) / block, dim(3) * block * block])
        }
        "EMBEDDING_LOOKUP" => data(vec![whole(X), Part::Span(Input(1), 1, None)]),
        "REVERSE_V2" | "REVERSE_SEQUENCE" | "MATRIX_SET_DIAG" | "DYNAMIC_UPDATE_SLICE" => data(vec![whole(X)]),
        "STABLEHLO_DYNAMIC_UPDATE_SLICE" | "STABLEHLO_SCATTER" => data(vec![whole(X)]),
        "STABLEHLO_DYNAMIC_SLICE" => data(vec![Part::Values(node.list("slice_sizes"))]),
        "MATRIX_DIAG" => data(vec![whole(X), dim(-1).into()]),
        "SCATTER_ND" => data(vec![Part::Values(Input(2))]),
        "SPARSE_TO_DENSE" => data(vec![Part::Values(Input(1))]),
        "WHERE" => data(vec![Size::Fresh(0).into(), Size::Rank(X).into()]),
        "BITCAST" => {
            let (from, to) = (node.model[node.op.input(0)?].dtype?.bits(), node.dtype(0)?.bits());
            let kept = Part::Span(X, 0, (from < to).then_some(-1));
            let added = from.checked_div(to).filter(|&parts| parts > 1).map(|parts| i64::from(parts).into());
            node.shaped(Category::Shape, std::iter::once(kept).chain(added))
        }
        _ => return None,
    })
}

/// The second input counts only where it is an int32 vector.
fn reshape_target(node: &Node) -> Operand {
    let input = node.op.input(1).map(|id| &node.model[id]);
    let is_vector =
        |tensor: &Tensor| tensor.shape.as_ref().map_or(!node.options.has("new_shape"), |shape| shape.len() == 1);
    if input.is_some_and(|tensor| tensor.dtype == Some(DType::Int32) && is_vector(tensor)) {
        return Input(1);
    }
    // Old converters write a scalar's shape as [0].
    if node.options.ints("new_shape") == [0] { Operand::Ints(Vec::new()) } else { node.list("new_shape") }
}

fn strided_slice(options: Options) -> Plan {
    let masks = tensorflow::slice_masks(
        ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"].map(|name| options.int(name)),
    );
    let mut plan = Plan::default();
    let ends = if options.flag("offset") {
        plan.push(Semantics::elementwise(Binary::Add, [Input(1), Input(2)]))
    } else {
        Input(2)
    };
    plan.then(Slice { input: X, starts: Input(1), ends, steps: Input(3), masks, ..Slice::default() })
}
