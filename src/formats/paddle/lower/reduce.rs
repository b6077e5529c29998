//! Ops that collapse axes or work along one.

use super::node::{Node, Rule, X, dim, with_size};
use crate::model::{AxisFunction, AxisSpan, Category, DType, EmptyAxes, Operand, Output, Reduction, Semantics, Type};

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "reduce_sum" => |n| listed(n, Reduction::Sum),
        "reduce_mean" => |n| listed(n, Reduction::Mean),
        "reduce_max" | "reduce_amax" => |n| listed(n, Reduction::Max),
        "reduce_min" | "reduce_amin" => |n| listed(n, Reduction::Min),
        "reduce_prod" => |n| listed(n, Reduction::Prod),
        "reduce_all" => |n| listed(n, Reduction::All),
        "reduce_any" => |n| listed(n, Reduction::Any),
        "logsumexp" => |n| listed(n, Reduction::LogSumExp),
        "frobenius_norm" => |n| listed(n, Reduction::L2),
        "mean" => |n| reduce(n, Reduction::Mean, Operand::Absent, Type::Natural),
        "allclose" | "equal_all" | "isnan" | "isinf" | "isfinite" | "is_empty" => {
            |n| single(n, Category::Reduction, DType::Bool.into())
        }
        "squared_l2_norm" | "l1_norm" | "dist" => |n| single(n, Category::Reduction, X.into()),
        "p_norm" => |n| {
            let axes = if n.flag("asvector") { Operand::Absent } else { Operand::Int(n.int("axis").unwrap_or(-1)) };
            reduce(
                n,
                if n.float("porder") == Some(2.0) { Reduction::L2 } else { Reduction::Other },
                axes,
                Type::Natural,
            )
        },
        "arg_max" => |n| position(n, Reduction::ArgMax),
        "arg_min" => |n| position(n, Reduction::ArgMin),
        "kthvalue" | "mode" | "max_with_index" | "min_with_index" => |n| {
            let axes = if n.flag("flatten") { Operand::Absent } else { n.argument("axis|dim")? };
            let values = reduce(n, Reduction::Other, axes, Type::Natural)?;
            n.also_shaped("Indices", Output::shaped_like(DType::Int64, values.clone()));
            Some(values)
        },
        "softmax" | "log_softmax" | "gumbel_softmax" => {
            |n| n.give(Semantics::along(X, AxisFunction::Softmax, n.int("axis").unwrap_or(-1)))
        }
        "softmax_with_cross_entropy" => cross_entropy,
        "cumsum" | "cumprod" | "logcumsumexp" | "cummax" | "cummin" | "argsort" => running,
        "top_k" | "top_k_v2" => |n| {
            let (k, axis) = (n.argument("K|k")?, n.int("axis").unwrap_or(-1));
            let values = n.push(Semantics::TopK { input: X, k, axis, index_type: DType::Int64 });
            n.also("Indices", vec![values.result(1)]);
            Some(values)
        },
        "norm" => |n| {
            let axis = n.int("axis").unwrap_or(1);
            n.also_shaped("Norm", Output::new(X, with_size(axis, 1.into())));
            n.give(Semantics::along(X, AxisFunction::Scale, axis))
        },
        "maxout" => |n| {
            let axis = n.int("axis").unwrap_or(1);
            n.give_shaped(Category::Activation, Output::new(X, with_size(axis, dim(axis) / n.int("groups")?)))
        },
        _ => return None,
    })
}

fn single(n: &mut Node, category: Category, dtype: Type) -> Option<Operand> {
    n.give_shaped(category, if n.dialect.scalar_reductions { Output::scalar(dtype) } else { Output::new(dtype, [1]) })
}

fn listed(n: &mut Node, function: Reduction) -> Option<Operand> {
    let mut axes = n.argument("AxisTensor|AxisTensorList|dim|axis").unwrap_or(Operand::Ints(vec![0]));
    if n.flag("reduce_all") {
        // The front end also sets the flag when the user lists every axis, and then the list says more.
        let count = n.values(&axes).map_or(0, |axes| axes.len());
        if count < 2 || n.rank(&X) != Some(count) {
            axes = Operand::Absent;
        }
    }
    let widens = |n: &Node| {
        function == Reduction::Sum
            && n.dialect.scalar_reductions
            && !n.dialect.is_lite
            && matches!(n.form(&X).and_then(|form| form.dtype), Some(DType::Bool | DType::Int32))
    };
    let dtype = n.dtype("out_dtype|dtype").filter(|_| function == Reduction::Sum);
    let dtype = dtype.or_else(|| widens(n).then_some(DType::Int64));
    reduce(n, function, axes, dtype.map_or(Type::Natural, Type::Is))
}

fn position(n: &mut Node, function: Reduction) -> Option<Operand> {
    let flattens =
        n.flag("flatten") && !n.lite_ignores("flatten flag", "Flatten the input in the model, and pass axis=0.");
    let axes = if flattens { Operand::Absent } else { n.argument("axis")? };
    reduce(n, function, axes, n.dtype("dtype").unwrap_or(DType::Int64).into())
}

fn reduce(n: &mut Node, function: Reduction, axes: Operand, dtype: Type) -> Option<Operand> {
    let keep_dims = n.flag("keep_dim|keepdim|keepdims");
    let gives_unit_vector = !keep_dims && !n.dialect.scalar_reductions && {
        let count = n.values(&axes).map(|axes| axes.len());
        axes == Operand::Absent || count == Some(0) || count.is_some() && n.rank(&X) == count
    };
    let result = n.push(Semantics::Reduce { input: X, function, axes, keep_dims, empty: EmptyAxes::All, dtype });
    Some(n.unit_vector_if(gives_unit_vector, result))
}

fn running(n: &mut Node) -> Option<Operand> {
    let (input, axes) = match n.flag("flatten") {
        true => (n.push(Semantics::reshape(X, Operand::Ints(vec![-1]))), Operand::Int(0)),
        false => (X, n.argument("axis|dim").unwrap_or(Operand::Int(-1))),
    };
    n.also_shaped("Indices", Output::shaped_like(n.dtype("dtype").unwrap_or(DType::Int64), input.clone()));
    n.give(Semantics::Along { input, function: AxisFunction::Cumulative, axes, span: AxisSpan::Listed })
}

fn cross_entropy(n: &mut Node) -> Option<Operand> {
    let (logits, axis) = (n.input("Logits|input")?, n.int("axis").unwrap_or(-1));
    let softmax = n.push(Semantics::along(logits.clone(), AxisFunction::Softmax, axis));
    let loss = n.push(Semantics::reduce(logits, Reduction::Other, Operand::Int(axis), true));
    n.also("Softmax", vec![softmax.clone()]);
    n.also("Loss", vec![loss]);
    Some(softmax)
}
