//! Ops that make a tensor from sizes and values.

use super::super::weights::Weight;
use super::node::{Node, Rule, X, dim, whole, with_size};
use crate::formats::byte_length;
use crate::model::{AttributeValue, Category, Constant, DType, Number, Operand, Output, Semantics, Size, Type};

/// A filled tensor up to this size is shown as a constant of the ops that read it.
const FEW: i64 = 16;

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "fill_constant"
        | "assign_value"
        | "full_int_array"
        | "fill"
        | "empty"
        | "gaussian_random"
        | "uniform_random"
        | "truncated_gaussian_random"
        | "randint" => |n| {
            let shape = n.argument("ShapeTensor|ShapeTensorList|shape")?;
            fill(n, shape, n.dtype("dtype").unwrap_or(DType::Float32).into())
        },
        "fill_any_like" | "fill_zeros_like" | "fill_zeros_like2" | "fill_any" | "empty_like" => |n| {
            let shape = n.push(Semantics::ShapeOf { input: X, start: 0, end: None, dtype: DType::Int64 });
            fill(n, shape, n.dtype_or_same("dtype"))
        },
        "fill_constant_batch_size_like" | "uniform_random_batch_size_like" | "gaussian_random_batch_size_like" => |n| {
            let mut sizes: Vec<_> = n.ints("shape").iter().copied().map(Size::from).collect();
            let batch = usize::try_from(n.int("output_dim_idx").unwrap_or(0)).ok()?;
            *sizes.get_mut(batch)? = dim(n.int("input_dim_idx").unwrap_or(0));
            let shape = n.push(Semantics::sizes(sizes));
            fill(n, shape, n.dtype("dtype").unwrap_or(DType::Float32).into())
        },
        "range" => |n| {
            let (start, end, step) = (n.input("Start")?, n.input("End")?, n.input("Step")?);
            n.give(Semantics::Range { start, end, step, dtype: n.dtype_or_same("dtype") })
        },
        "linspace" | "logspace" => |n| sized(n, &["Num|number"], DType::Float32),
        "randperm" => |n| sized(n, &["n"], DType::Int64),
        "histogram" => |n| sized(n, &["bins"], DType::Int64),
        "eye" => |n| {
            sized(
                n,
                &["num_rows", if n.int("num_columns") == Some(-1) { "num_rows" } else { "num_columns" }],
                DType::Float32,
            )
        },
        "multinomial" => |n| {
            let samples = Size::Value(n.argument("num_samples")?, 0);
            n.give_shaped(Category::Data, Output::new(DType::Int64, with_size(-1, samples)))
        },
        "sampling_id" => |n| n.give_shaped(Category::Data, Output::new(DType::Int64, [dim(0)])),
        "diag" | "diag_v2" => |n| {
            let offset = n.int("offset").unwrap_or(0);
            let shape = match n.rank(&X)? {
                2 => vec![diagonal_length(0, 1, offset)],
                _ => vec![Size::Count(X) + offset.checked_abs()?; 2],
            };
            n.give_shaped(Category::Data, Output::new(X, shape))
        },
        "diagonal" | "trace" => |n| {
            let rank = n.rank(&X)? as i64;
            let [rows, columns] =
                [n.int("axis1")?, n.int("axis2")?].map(|axis| if axis < 0 { axis + rank } else { axis });
            let diagonal = (n.name == "diagonal").then(|| diagonal_length(rows, columns, n.int("offset").unwrap_or(0)));
            let others = (0..rank).filter(|axis| ![rows, columns].contains(axis)).map(dim);
            n.give_shaped(Category::Data, Output::new(X, others.chain(diagonal)))
        },
        _ => return None,
    })
}

fn diagonal_length(rows: i64, columns: i64, offset: i64) -> Size {
    (dim(rows) + offset.min(0)).min(dim(columns) - offset.max(0)).max(0)
}

/// A tensor with one axis for each of these arguments.
fn sized(n: &mut Node, arguments: &[&str], dtype: DType) -> Option<Operand> {
    let sizes = arguments.iter().map(|names| Some(Size::Value(n.argument(names)?, 0))).collect::<Option<Vec<_>>>()?;
    n.give_shaped(Category::Data, Output::new(n.dtype("dtype").unwrap_or(dtype), sizes))
}

fn fill(n: &mut Node, shape: Operand, dtype: Type) -> Option<Operand> {
    let stated = fill_value(n).map(|value| match value {
        Number::Int(value) => Operand::Int(value),
        Number::Float(value) => Operand::Float(value),
    });
    let value = n.input("ValueTensor|value").or(stated).unwrap_or_default();
    n.give(Semantics::Fill { shape, value, dtype })
}

/// The text form wins, because the float cannot hold every int64.
fn fill_value(n: &Node) -> Option<Number> {
    let text = n.text("str_value");
    let parsed = text.parse().map(Number::Int).or_else(|_| text.parse().map(Number::Float)).ok();
    let zero = n.name.starts_with("fill_zeros").then_some(Number::Int(0));
    parsed.or(n.int("value").map(Number::Int)).or(n.float("value").map(Number::Float)).or(zero)
}

/// The constant that an op holds, if that is all it does.
pub fn literal(n: &Node) -> Option<Weight> {
    let (sizes, values) = match n.name {
        "full_int_array" => (vec![n.ints("value").len() as i64], numbers(n.attribute("value")?)),
        "assign_value" => {
            let lists = ["values", "fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values"];
            let values = lists.iter().filter_map(|name| n.attribute(name)).map(numbers).find(|list| !list.is_empty());
            (n.ints("shape").to_vec(), values?)
        }
        "fill_constant" if n.op.inputs.is_empty() => {
            let sizes = n.attribute("shape")?.ints()?;
            let count = sizes.iter().try_fold(1, |count: i64, &size| count.checked_mul(size))?;
            let count = usize::try_from(count).ok().filter(|_| count <= FEW)?;
            (sizes.to_vec(), vec![fill_value(n)?; count])
        }
        _ => return None,
    };
    let dtype = n.dtype("dtype")?;
    let mut bytes = Vec::new();
    for value in values {
        match dtype {
            DType::Float64 => bytes.extend(value.as_f64().to_le_bytes()),
            DType::Float32 => bytes.extend((value.as_f64() as f32).to_le_bytes()),
            DType::Float16 => bytes.extend(half::f16::from_f64(value.as_f64()).to_le_bytes()),
            DType::Bool => bytes.push((value.as_f64() != 0.0).into()),
            _ if dtype.is_integer() => bytes.extend(&whole(value).to_le_bytes()[..dtype.bits() as usize / 8]),
            _ => return None,
        }
    }
    let is_whole = byte_length(dtype, &sizes) == Some(bytes.len() as u64);
    is_whole.then(|| Weight { dtype, sizes, data: Constant::Inline(bytes.into()) })
}

fn numbers(list: &AttributeValue) -> Vec<Number> {
    let ints = list.ints().into_iter().flatten().copied().map(Number::Int);
    ints.chain(list.floats().into_iter().flatten().copied().map(Number::Float)).collect()
}
