//! Ops that rearrange, join, part and repeat tensors, and those on tensor arrays.

use super::math::{complex_type, real_type};
use super::node::{Node, Rule, X};
use crate::model::{Category, DType, Operand, Output, Part, Semantics, SequenceOp, Size, Type};

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "reshape" | "reshape2" => |n| {
            let shape = n.argument("ShapeTensor|shape")?;
            rearrange(n, Semantics::reshape(X, shape))
        },
        "flatten" | "flatten2" => |n| rearrange(n, Semantics::Matrix { input: X, axis: n.int("axis").unwrap_or(1) }),
        "flatten_contiguous_range" => {
            |n| rearrange(n, Semantics::Flatten { input: X, first: n.int("start_axis")?, last: n.int("stop_axis")? })
        }
        "squeeze" | "squeeze2" => |n| {
            let axes = n.argument("axes|axis").unwrap_or_default();
            rearrange(n, Semantics::Squeeze { input: X, axes, lenient: true })
        },
        "unsqueeze" | "unsqueeze2" => |n| {
            // Unlike elsewhere, the attribute wins over the tensors.
            let axes = match n.ints("axes") {
                [] => n.argument("AxesTensorList|AxesTensor|axis")?,
                axes => Operand::Ints(axes.to_vec()),
            };
            rearrange(n, Semantics::Unsqueeze { input: X, axes, one_by_one: true })
        },
        "transpose" | "transpose2" => |n| {
            let order = n.argument("axis|perm")?;
            rearrange(n, Semantics::Transpose { input: X, order })
        },
        "flip" | "reverse" | "roll" | "tril" | "triu" | "tril_triu" | "shuffle_channel" | "channel_shuffle"
        | "temporal_shift" | "cross" | "sequence_reverse" | "gather_tree" => {
            |n| n.give_shaped(Category::Shape, Output::like(X))
        }
        "as_real" => |n| n.give_shaped(Category::Shape, Output::new(real_type(n), [Part::Span(X, 0, None), 2.into()])),
        "as_complex" => |n| n.give_shaped(Category::Shape, Output::new(complex_type(n), [Part::Span(X, 0, Some(-1))])),
        "shape" | "shape64" => |n| {
            let dtype = if n.name == "shape" { DType::Int32 } else { DType::Int64 };
            n.give(Semantics::ShapeOf { input: X, start: 0, end: None, dtype })
        },
        "size" => |n| {
            let scalar = n.dialect.scalar_reductions;
            n.give(Semantics::Sizes { sizes: vec![Size::Count(X)], scalar, dtype: DType::Int64 })
        },
        "concat" | "stack" => join,
        "split" | "unbind" | "unstack" => split,
        "expand" | "tile" => |n| {
            let repeats = n.argument("expand_times|expand_times_tensor|repeat_times|repeat_times_tensor")?;
            n.give(Semantics::Tile { input: X, repeats })
        },
        "expand_v2" => |n| {
            let shape = n.argument("Shape|expand_shapes_tensor|shape")?;
            n.give(Semantics::Expand { input: X, shape })
        },
        "expand_as" => |n| n.give_shaped(Category::Data, Output::shaped_like(X, n.input("target_tensor|Target")?)),
        "expand_as_v2" => |n| {
            let shape = match n.input("Y|target_tensor") {
                Some(input) => n.push(Semantics::ShapeOf { input, start: 0, end: None, dtype: DType::Int64 }),
                None => n.argument("target_shape")?,
            };
            n.give(Semantics::Expand { input: X, shape })
        },
        "meshgrid" => |n| {
            let grid = Output::new(X, Operand::inputs(n.op.inputs.len()).into_iter().map(Size::Count));
            let result = n.give_shaped(Category::Data, grid)?;
            n.also("Out", vec![result.clone(); n.op.outputs.len()]);
            Some(result)
        },
        "select_input" => |n| {
            let selector = n.input("Mask")?;
            let choices = Operand::inputs(n.op.inputs.len()).into_iter().filter(|input| *input != selector).collect();
            n.give(Semantics::Either { selector, choices })
        },
        "select_output" => |n| n.give(Semantics::Copies { input: X }),
        "write_back" => |n| n.give(Semantics::Copies { input: n.input("Src_LoDTensor|Src_LoDTensorArray")? }),
        "create_array" => |n| n.give(SequenceOp::Construct { items: Vec::new(), dtype: n.dtype("dtype").into() }),
        "write_to_array" => |n| {
            let (item, position) = (n.input("X")?, n.input("I")?);
            let empty = SequenceOp::Construct { items: Vec::new(), dtype: Type::Like(item.clone()) };
            let sequence = n.input("Array").unwrap_or_else(|| n.push(empty));
            n.give(SequenceOp::Write { sequence, item, position })
        },
        "read_from_array" => |n| n.give(SequenceOp::At { sequence: X, position: n.input("I")? }),
        "lod_array_length" => |n| {
            let length = n.push(SequenceOp::Length { sequence: X });
            n.give(Semantics::reshape(length, Operand::Ints(vec![1])))
        },
        "tensor_array_to_tensor" => |n| {
            let length = n.push(SequenceOp::Length { sequence: X });
            n.also_shaped("OutIndex", Output::new(DType::Int32, [Size::Value(length, 0)]));
            n.give(SequenceOp::Concat { sequence: X, axis: n.int("axis").unwrap_or(0), new_axis: n.flag("use_stack") })
        },
        _ => return None,
    })
}

/// `XShape` has no elements. It keeps the input's shape for training, after a 0.
fn rearrange(n: &mut Node, step: Semantics) -> Option<Operand> {
    let result = n.push(step);
    n.also_shaped("XShape", Output::new(X, [0.into(), Part::Span(X, 0, None)]));
    Some(result)
}

fn join(n: &mut Node) -> Option<Operand> {
    let axis = n.argument("AxisTensor|axis").unwrap_or(Operand::Int(0));
    let mut inputs = n.inputs("X");
    if n.dialect.mixes_floats {
        inputs = inputs.into_iter().map(|input| n.push(Semantics::cast(input, X))).collect();
    }
    n.give(Semantics::Concat { inputs, axis, new_axis: n.name == "stack" })
}

fn split(n: &mut Node) -> Option<Operand> {
    let axis = n.argument("AxisTensor|axis").unwrap_or(Operand::Int(0));
    let is_even = n.int("num").is_some_and(|count| count > 0);
    let sizes = if is_even { None } else { n.argument("SectionsTensorList|sections") }.unwrap_or_default();
    n.give(Semantics::Split { input: X, axis, sizes, count: n.op.outputs.len(), drop_axis: n.name != "split" })
}
