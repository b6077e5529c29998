//! Ops that rearrange, select or create elements.

use super::*;
use crate::formats::tensorflow;
use Operand::{Absent, Input, Int};

pub fn lower(node: &Node) -> Lowered {
    let data = |output| formula(Category::Data, [output]);
    Ok(match node.op_type() {
        "Reshape" => {
            let shape = node.attribute_or_input("shape", 1);
            Semantics::Reshape { input: X, shape, zero_copies: !node.flag("allowzero") }.into()
        }
        "Transpose" => Semantics::Transpose { input: X, order: node.attribute_or_input("perm", 1) }.into(),
        "Flatten" => Semantics::Matrix { input: X, axis: node.axis(1) }.into(),
        "Squeeze" => Semantics::squeeze(X, node.attribute_or_input("axes", 1)).into(),
        "Unsqueeze" => Semantics::unsqueeze(X, node.attribute_or_input("axes", 1)).into(),
        "Concat" => {
            let axis = if node.is_before(4) { node.axis(1) } else { node.required("axis")? };
            Semantics::concat(node.inputs_from(0), axis).into()
        }
        "Split" => {
            let (axis, sizes) = (Int(node.axis(0)), node.attribute_or_input("split", 1));
            let count = node.op.outputs.len();
            // Unequal parts came with opset 18.
            let is_even = sizes == Absent && count > 1 && node.is_before(18);
            let (whole, parts) = (dim(0, node.axis(0)), count as i64);
            let covered = (whole.clone() / parts * parts, "what equal parts cover");
            let mut plan = Plan::default();
            plan.steps.extend(is_even.then(|| Semantics::require(Clash::Concat, (whole, "the axis's size"), covered)));
            plan.then(Semantics::Split { input: X, axis, sizes, count, drop_axis: false }).into()
        }
        "Slice" | "DynamicSlice" => {
            let [starts, ends, axes, steps] = [("starts", 1), ("ends", 2), ("axes", 3), ("steps", 4)]
                .map(|(name, slot)| node.attribute_or_input(name, slot));
            Semantics::from(Slice { input: X, starts, ends, axes, steps, ..Slice::default() }).into()
        }
        "Gather" => Semantics::Gather { input: X, indices: Input(1), axis: Int(node.axis(0)), batch_dims: 0 }.into(),
        "GatherND" => {
            Semantics::GatherNd { input: X, indices: Input(1), batch_dims: node.int("batch_dims").unwrap_or(0) }.into()
        }
        "GatherElements" => {
            let ranks = Semantics::require(
                Clash::Operand,
                (Size::Rank(X), "the data's rank"),
                (Size::Rank(Input(1)), "the indices' rank"),
            );
            Plan::from(ranks).then(Semantics::formula(Category::Data, [Output::shaped_like(X, Input(1))])).into()
        }
        "ScatterND" => Lowering::late(|forms| {
            Some(scatter_checks(forms).unwrap_or_default().then(Semantics::formula(Category::Data, [Output::like(X)])))
        }),
        "Scatter" | "ScatterElements" | "TensorScatter" | "Trilu" | "ReverseSequence" => data(Output::like(X)),
        "Pad" => {
            let amounts = node.attribute_or_input(if node.is_before(2) { "paddings" } else { "pads" }, 1);
            Semantics::Pad { input: X, amounts, order: PadOrder::BeforesThenAfters, axes: Input(3) }.into()
        }
        "Tile" => {
            let rank = Semantics::require(
                Clash::Operand,
                (Size::Rank(X), "the input's rank"),
                (Size::Count(Input(1)), "the number of repeats"),
            );
            Plan::from(rank).then(Semantics::Tile { input: X, repeats: Input(1) }).into()
        }
        "Expand" => Semantics::Expand { input: X, shape: Input(1) }.into(),
        "DepthToSpace" | "SpaceToDepth" => shuffle_blocks(node)?.into(),
        "CenterCropPad" => center_crop(node),

        "Shape" => Semantics::ShapeOf {
            input: X,
            start: node.int("start").unwrap_or(0),
            end: node.int("end"),
            dtype: DType::Int64,
        }
        .into(),
        "Size" => Semantics::Sizes { sizes: vec![Size::Count(X)], scalar: true, dtype: DType::Int64 }.into(),
        "Range" => Semantics::Range {
            start: X,
            end: Input(1),
            step: if node.has(2) { Input(2) } else { Int(1) },
            dtype: X.into(),
        }
        .into(),
        "ConstantOfShape" => constant_of_shape(node).into(),
        "RandomNormal" | "RandomUniform" => {
            let shape = Operand::Ints(node.required_ints("shape")?.to_vec());
            Semantics::Fill { shape, value: Absent, dtype: node.dtype_or("dtype", DType::Float32) }.into()
        }
        "RandomNormalLike" | "RandomUniformLike" | "Bernoulli" | "EyeLike" => {
            data(Output::shaped_like(node.dtype_or("dtype", X), X))
        }
        "Multinomial" => {
            data(resized(node.dtype_or("dtype", DType::Int32), X, 1, node.int("sample_size").unwrap_or(1)))
        }
        "OneHot" => data(tensorflow::one_hot(Input(2), X, value(1), node.axis(-1))),

        "NonZero" => data(Output::new(DType::Int64, [Size::Rank(X).max(1), Size::Fresh(0)])),
        "NonMaxSuppression" => data(Output::new(DType::Int64, [Size::Fresh(0), 3.into()])),
        "Compress" => data(selection(node)),
        "Unique" => {
            let found = Output::new(DType::Int64, [Size::Fresh(0)]);
            let inverse = Output::new(DType::Int64, [node.int("axis").map_or(Size::Count(X), |axis| dim(0, axis))]);
            formula(Category::Data, [selection(node), found.clone(), inverse, found])
        }

        "StringNormalizer" if node.length("stopwords") == 0 => data(Output::like(X)),
        "StringNormalizer" => data(resized(X, X, -1, Size::Fresh(0))),
        "StringSplit" => formula(
            Category::Data,
            [Output::new(X, [whole(0), Size::Fresh(0).into()]), Output::shaped_like(DType::Int64, X)],
        ),
        "TfIdfVectorizer" => {
            let last = node.required_ints("ngram_indexes")?.iter().copied().max().unwrap_or(-1);
            data(resized(DType::Float32, X, -1, Size::from(last) + 1))
        }
        "ImageDecoder" => {
            let channels = if node.text("pixel_format") == "Grayscale" { 1 } else { 3 };
            data(Output::new(DType::Uint8, [Size::Fresh(0), Size::Fresh(1), channels.into()]))
        }
        _ => return Err(Unlowered::Unknown),
    })
}

/// Some of the slices along the axis or, with no axis, some of the elements.
fn selection(node: &Node) -> Output {
    node.int("axis").map_or_else(|| Output::new(X, [Size::Fresh(0)]), |axis| resized(X, X, axis, Size::Fresh(0)))
}

/// The updates have the indices' leading axes, then the axes of the data that an index does not address.
fn scatter_checks(forms: &[Form]) -> Option<Plan> {
    let [data, indices, updates] = forms else { return None };
    let (leading, addressed) = (indices.rank()? as i64 - 1, indices.size(-1)?);
    let sizes: Vec<_> = (0..leading)
        .map(|axis| dim(1, axis))
        .chain((addressed.max(0)..data.rank()? as i64).map(|axis| dim(0, axis)))
        .collect();
    let rank = (Size::from(sizes.len() as i64), "the rank that the indices select");
    let mut plan = Plan::from(Semantics::require(Clash::Operand, (Size::Rank(Input(2)), "the updates' rank"), rank));
    for (axis, size) in (0..updates.rank()? as i64).zip(sizes) {
        plan.push(Semantics::require(
            Clash::Broadcast,
            (dim(2, axis), "the updates' size"),
            (size, "the size that the indices select"),
        ));
    }
    Some(plan)
}

fn constant_of_shape(node: &Node) -> Semantics {
    let Some(tensor) = node.tensor("value") else {
        return Semantics::Fill { shape: X, value: Operand::Float(0.0), dtype: DType::Float32.into() };
    };
    let value = match tensor.small_values().as_deref() {
        Some(&[Number::Int(int)]) => Int(int),
        Some(&[Number::Float(float)]) => Operand::Float(float),
        _ => Absent,
    };
    Semantics::Fill { shape: X, value, dtype: tensor.dtype.into() }
}

fn shuffle_blocks(node: &Node) -> Result<Plan, Unlowered> {
    let block = node.required("blocksize")?;
    let area = Size::from(block) * block;
    let divides = |axis, factor, size| divides(axis, factor, [size, "what whole blocks cover"]);
    let (plan, shape) = if node.op_type() == "DepthToSpace" {
        (
            Plan::from(divides(1, area.clone(), "the input's channels")),
            [dim(0, 0), dim(0, 1) / area, dim(0, 2) * block, dim(0, 3) * block],
        )
    } else {
        let plan = Plan::from(divides(2, block.into(), "the input's height")).then(divides(
            3,
            block.into(),
            "the input's width",
        ));
        (plan, [dim(0, 0), dim(0, 1) * area, dim(0, 2) / block, dim(0, 3) / block])
    };
    Ok(plan.then(Semantics::formula(Category::Shape, [Output::new(X, shape)])))
}

fn center_crop(node: &Node) -> Lowering {
    let axes = node.required_ints("axes").ok().map(<[i64]>::to_vec);
    by_rank(move |rank| {
        let size = |axis: i64| {
            let listed = |axes: &Vec<i64>| axes.iter().position(|&listed| listed == axis || listed == axis - rank);
            let position = axes.as_ref().map_or(Some(axis as usize), listed);
            position.map_or(dim(0, axis), |position| Size::Value(Input(1), position as i64))
        };
        Semantics::formula(Category::Data, [Output::new(X, (0..rank).map(size))])
    })
}
