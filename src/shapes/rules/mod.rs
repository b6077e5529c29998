//! One shape rule per kind of step, shared by all formats.

mod control;
mod einsum;
mod elementwise;
mod formula;
mod generate;
mod index;
mod matmul;
mod pick;
mod rearrange;
mod reduce;
mod reshape;
mod resize;
mod sequence;
mod slice;
mod window;

pub(super) use formula::size;

use super::Info;
use super::step::{Rule, Step, Stop};
use crate::model::{DType, Operand, Reduction, Semantics as S, Type};

/// The step's results, and why they have no shape if they do not. Element types are given either way.
pub(super) fn apply(step: &mut Step, semantics: &S) -> (Vec<Info>, Option<Stop>) {
    let dtypes = result_dtypes(step, semantics);
    let (mut results, stop) = match shapes(step, semantics) {
        Ok(results) => (results, None),
        Err(stop) => (vec![Info::default(); dtypes.len().max(step.engine.model[step.op].outputs.len())], Some(stop)),
    };
    for (result, dtype) in results.iter_mut().zip(dtypes) {
        result.dtype = dtype;
    }
    (results, stop)
}

fn shapes(step: &mut Step, semantics: &S) -> Rule<Vec<Info>> {
    let only = match semantics {
        S::Map { input, function, dtype } => elementwise::map(step, input, *function, dtype),
        S::Elementwise { function, operands, broadcast, dtype } => {
            let dtype = elementwise::result_dtype(step, *function, operands, dtype);
            elementwise::combine(step, *function, operands, *broadcast, dtype)
        }
        S::Expand { input, shape } => elementwise::expand(step, input, shape),
        S::MatMul { left, right, transpose, dtype } => matmul::matmul(step, [left, right], *transpose, dtype),
        S::Dense { input, axis, inputs, outputs } => matmul::dense(step, input, *axis, *inputs, *outputs),
        S::Einsum { equation, operands } => einsum::einsum(step, equation, operands),
        S::Conv(conv) => window::conv(step, conv),
        S::Pool(pool) => window::pool(step, pool),
        S::Resize(resize) => resize::resize(step, resize),
        S::Reduce { input, function, axes, keep_dims, empty, .. } => {
            reduce::reduce(step, input, *function, axes, *keep_dims, *empty)
        }
        S::Along { input, function, axes, span } => reduce::along(step, input, *function, axes, *span),
        S::Reshape { input, shape, zero_copies } => reshape::reshape(step, input, shape, *zero_copies),
        S::Flatten { input, first, last } => reshape::flatten(step, input, *first, *last),
        S::Matrix { input, axis } => reshape::matrix(step, input, *axis),
        S::Squeeze { input, axes, lenient } => reshape::squeeze(step, input, axes, *lenient),
        S::Unsqueeze { input, axes, one_by_one } => reshape::unsqueeze(step, input, axes, *one_by_one),
        S::Transpose { input, order } => rearrange::transpose(step, input, order),
        S::Concat { inputs, axis, new_axis } => rearrange::concat(step, inputs, axis, *new_axis),
        S::Pad { input, amounts, order, axes } => rearrange::pad(step, input, amounts, *order, axes),
        S::Tile { input, repeats } => rearrange::tile(step, input, repeats),
        S::Slice(slice) => slice::slice(step, slice),
        S::Gather { input, indices, axis, batch_dims } => index::gather(step, input, indices, axis, *batch_dims),
        S::GatherNd { input, indices, batch_dims } => index::gather_nd(step, input, indices, *batch_dims),
        S::ShapeOf { input, start, end, .. } => generate::shape_of(step, input, *start, *end),
        S::Sizes { sizes, scalar, .. } => formula::sizes(step, sizes, *scalar),
        S::Fill { shape, value, dtype } => generate::fill(step, shape, value, dtype),
        S::Range { start, end, step: stride, .. } => generate::range(step, [start, end, stride]),
        S::Either { selector, choices } => control::either(step, selector, choices),

        S::Copies { input } => return Ok(vec![step.info(input)?; step.engine.model[step.op].outputs.len().max(1)]),
        S::TopK { input, k, axis, .. } => return Ok(vec![reduce::top_k(step, input, k, *axis)?; 2]),
        S::Split { input, axis, sizes, count, drop_axis } => {
            return rearrange::split(step, input, axis, sizes, *count, *drop_axis);
        }
        S::Formula { outputs, .. } => return Ok(formula::outputs(step, outputs)),
        S::Require { clash, sizes } => return formula::require(step, *clash, sizes).map(|()| Vec::new()),
        S::If { condition, then, otherwise } => return control::branch(step, condition, then, otherwise.as_ref()),
        S::Call(call) => return control::call(step, call),
        S::Loop { trip_count, condition, carried, body } => {
            return control::counted_loop(step, trip_count, condition, carried, *body);
        }
        S::While { carried, body, test } => return control::while_loop(step, carried, *body, *test),
        S::Scan { state, scanned, output_axes, body } => {
            return control::scan(step, state, scanned, output_axes, *body);
        }
        S::Sequence(op) => return sequence::apply(step, op),
    };
    only.map(|info| vec![info])
}

/// Empty where the rule itself gives the types.
fn result_dtypes(step: &Step, semantics: &S) -> Vec<Option<DType>> {
    let of = |operand: &Operand| step.dtype(&Type::Natural, operand);
    vec![match semantics {
        S::Reduce { function: Reduction::ArgMax | Reduction::ArgMin, dtype: Type::Natural, .. } => Some(DType::Int64),
        S::Map { input, dtype, .. }
        | S::Reduce { input, dtype, .. }
        | S::MatMul { left: input, dtype, .. }
        | S::Fill { value: input, dtype, .. }
        | S::Range { start: input, dtype, .. } => step.dtype(dtype, input),
        S::Elementwise { function, operands, dtype, .. } => elementwise::result_dtype(step, *function, operands, dtype),
        S::Conv(conv) => step.dtype(&conv.dtype, &conv.input),
        S::Pool(pool) => of(&pool.input),
        S::Resize(resize) => of(&resize.input),
        S::Slice(slice) => of(&slice.input),
        S::Einsum { operands, .. } | S::Concat { inputs: operands, .. } => operands.iter().find_map(of),
        S::ShapeOf { dtype, .. } | S::Sizes { dtype, .. } => Some(*dtype),
        S::Expand { input, .. }
        | S::Dense { input, .. }
        | S::Along { input, .. }
        | S::Reshape { input, .. }
        | S::Flatten { input, .. }
        | S::Matrix { input, .. }
        | S::Squeeze { input, .. }
        | S::Unsqueeze { input, .. }
        | S::Transpose { input, .. }
        | S::Gather { input, .. }
        | S::GatherNd { input, .. }
        | S::Pad { input, .. }
        | S::Tile { input, .. } => of(input),
        S::TopK { input, index_type, .. } => return vec![of(input), Some(*index_type)],
        S::Split { input, count, .. } => return vec![of(input); (*count).min(rearrange::MAX_PARTS)],
        S::Copies { .. }
        | S::Formula { .. }
        | S::Require { .. }
        | S::If { .. }
        | S::Call(_)
        | S::Loop { .. }
        | S::While { .. }
        | S::Scan { .. }
        | S::Either { .. }
        | S::Sequence(_) => return Vec::new(),
    }]
}
