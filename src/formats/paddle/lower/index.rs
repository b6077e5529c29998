//! Ops that select or replace elements by position.

use super::node::{Node, Rule, X, dim, with_size};
use crate::model::{Category, DType, Operand, Output, Part, Semantics, SequenceOp, Size, Slice, SliceMasks, Type};

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "slice" | "strided_slice" => slice,
        "crop" | "crop_tensor" => crop,
        "gather" | "index_select" => gather,
        "gather_nd" => |n| n.give(Semantics::GatherNd { input: X, indices: n.input("Index")?, batch_dims: 0 }),
        "index_sample" | "take_along_axis" => {
            |n| n.give_shaped(Category::Data, Output::shaped_like(X, n.input("Index|indices")?))
        }
        "set_value"
        | "scatter"
        | "scatter_nd_add"
        | "put_along_axis"
        | "index_add"
        | "index_put"
        | "masked_fill"
        | "fill_diagonal"
        | "fill_diagonal_tensor" => |n| n.give_shaped(Category::Data, Output::like(X)),
        "masked_select" => |n| n.give_shaped(Category::Data, Output::new(X, [Size::Fresh(0)])),
        "where_index" => |n| n.give_shaped(Category::Data, Output::new(DType::Int64, [Size::Fresh(0), Size::Rank(X)])),
        "repeat_interleave" => |n| {
            let axis = n.int("dim|axis")?;
            let size = if n.input("RepeatsTensor").is_some() {
                Size::Fresh(0)
            } else {
                dim(axis) * n.int("Repeats|repeats")?
            };
            n.give_shaped(Category::Data, Output::new(X, with_size(axis, size)))
        },
        "one_hot" | "one_hot_v2" => |n| {
            let depth = Size::Value(n.argument("depth_tensor|num_classes|depth")?, 0);
            let leading = Part::Span(X, 0, (n.name == "one_hot").then_some(-1));
            n.give_shaped(Category::Data, Output::new(DType::Float32, [leading, depth.into()]))
        },
        "sequence_mask" => |n| {
            let length = n.argument("MaxLenTensor|max_len|maxlen")?;
            let is_longest = n.values(&length).is_some_and(|values| values.iter().any(|value| value.as_f64() < 0.0));
            let length = if is_longest { Size::Fresh(0) } else { Size::Value(length, 0) };
            let dtype = n.dtype("out_dtype").unwrap_or(DType::Int64);
            n.give_shaped(Category::Data, Output::new(dtype, [Part::Span(X, 0, None), length.into()]))
        },
        "unique" | "unique_with_counts" => unique,
        "searchsorted" => |n| {
            let dtype = if n.flag("out_int32") { DType::Int32 } else { DType::Int64 };
            n.give_shaped(Category::Data, Output::shaped_like(dtype, n.input("Values")?))
        },
        "bincount" => |n| {
            let dtype = n.input("Weights").map_or(DType::Int64.into(), Type::Like);
            n.give_shaped(Category::Reduction, Output::new(dtype, [Size::Fresh(0)]))
        },
        // The number of rows depends on how the batch is parted into sequences, which is data.
        "sequence_pool" | "sequence_expand" | "sequence_concat" | "sequence_slice" => {
            |n| n.give_shaped(Category::Data, Output::new(X, with_size(0, Size::Fresh(0))))
        }
        "sequence_conv" => |n| {
            n.give_layer(
                Output::new(X, [dim(0), Size::Dim(n.input("Filter")?, 1)]),
                Size::products(dim(0), n.input("Filter")),
            )
        },
        "sequence_pad" => |n| {
            let steps = n.int("padded_length").filter(|&length| length > 0).map_or(Size::Fresh(1), Size::from);
            n.also_shaped("Length", Output::new(DType::Int64, [Size::Fresh(0)]));
            n.give_shaped(Category::Data, Output::new(X, [Size::Fresh(0).into(), steps.into(), Part::Span(X, 1, None)]))
        },
        "sequence_unpad" => |n| {
            let step = if n.rank(&X)? == 2 { 1.into() } else { Part::Span(X, 2, None) };
            n.give_shaped(Category::Data, Output::new(X, [Size::Fresh(0).into(), step]))
        },
        "sequence_enumerate" => |n| n.give_shaped(Category::Data, Output::new(X, [dim(0), n.int("win_size")?.into()])),
        "sequence_expand_as" => {
            |n| n.give_shaped(Category::Data, Output::new(X, with_size(0, Size::Dim(n.input("Y")?, 0))))
        }
        "sequence_reshape" => |n| n.give(Semantics::reshape(X, Operand::Ints(vec![-1, n.int("new_dim")?]))),
        "ctc_align" => |n| {
            n.also_shaped("OutputLength", Output::new(X, [dim(0), 1.into()]));
            let is_padded = n.input("InputLength").is_some();
            n.give_shaped(
                Category::Data,
                if is_padded { Output::like(X) } else { Output::new(X, [Size::Fresh(0), 1.into()]) },
            )
        },
        _ => return None,
    })
}

fn slice(n: &mut Node) -> Option<Operand> {
    let starts = n.argument("StartsTensor|StartsTensorList|starts")?;
    let (axes, dropped) = (n.ints("axes"), n.ints("decrease_axis"));
    if n.is_array(&X) {
        let takes_one = n.op.title() == "slice_array_dense" || !dropped.is_empty();
        return takes_one.then(|| n.push(SequenceOp::At { sequence: X, position: starts }));
    }
    let mut ends = n.argument("EndsTensor|EndsTensorList|ends")?;
    let steps = n.argument("StridesTensor|StridesTensorList|strides").unwrap_or_default();
    // Before PIR, an end of -1 with a negative step runs through the first element.
    if let (Operand::Ints(ends), Operand::Ints(steps)) = (&mut ends, &steps) {
        ends.iter_mut()
            .zip(steps)
            .filter(|(end, step)| **end == -1 && **step < 0)
            .for_each(|(end, _)| *end = i32::MIN.into());
    }
    let gives_unit_vector = !n.dialect.scalar_slices && !dropped.is_empty() && n.rank(&X)? == dropped.len();
    let entries = axes.iter().zip(0..63).filter(|(axis, _)| dropped.contains(axis));
    let masks = SliceMasks { shrink: entries.map(|(_, entry)| 1 << entry).sum(), ..SliceMasks::default() };
    let axes = Operand::Ints(axes.to_vec());
    let result = n.push(Slice { input: X, starts, ends, axes, steps, ends_are_lengths: false, masks });
    Some(n.unit_vector_if(gives_unit_vector, result))
}

fn crop(n: &mut Node) -> Option<Operand> {
    if let Some(reference) = n.input("Y") {
        return n.give_shaped(Category::Data, Output::shaped_like(X, reference));
    }
    let ends = n.argument("shape|ShapeTensor")?;
    let offsets = n.argument("offsets|OffsetsTensor").filter(|offsets| *offsets != Operand::Ints(Vec::new()));
    let starts = offsets.or_else(|| Some(Operand::Ints(vec![0; n.rank(&X)?])))?;
    n.give(Slice { input: X, starts, ends, ends_are_lengths: true, ..Slice::default() })
}

fn gather(n: &mut Node) -> Option<Operand> {
    let mut indices = n.input("Index")?;
    // A column of indices counts as a vector.
    if n.rank(&indices)? == 2 {
        indices = n.push(Semantics::reshape(indices, Operand::Ints(vec![-1])));
    }
    let axis = n.argument("axis|dim").unwrap_or(Operand::Int(0));
    n.give(Semantics::Gather { input: X, indices, axis, batch_dims: 0 })
}

fn unique(n: &mut Node) -> Option<Operand> {
    let index_type = n.dtype("dtype").unwrap_or(DType::Int64);
    let (shape, length) = match *n.ints("axis") {
        [axis] => (with_size(axis, Size::Fresh(0)), dim(axis)),
        _ => (vec![Size::Fresh(0).into()], Size::Count(X)),
    };
    n.also_shaped("Indices|Counts|Count", Output::new(index_type, [Size::Fresh(0)]));
    n.also_shaped("Index|inverse", Output::new(index_type, [length]));
    n.give_shaped(Category::Data, Output::new(X, shape))
}
