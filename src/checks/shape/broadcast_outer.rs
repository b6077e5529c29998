//! The `broadcast-outer` rule.

use itertools::Itertools;

use super::{operand_name, uneven};
use crate::checks::axes::{SILENT, keepdims};
use crate::checks::{Context, Finding, Rule, and_list, cause, flow};
use crate::model::{Binary, Category, DType, OpId, Severity, TensorId};
use crate::shapes::{Aligned, Axis, BroadcastFact, BroadcastKind, Dependence, Role, Shape};

pub static RULE: Rule = Rule {
    name: "broadcast-outer",
    what: "Operands of different ranks both stretch, so the result is larger than either.",
    why: "The op runs, and pairs every element with every other. It is a warning where the same size lands on two axes, or \
          a per-channel operand misses the channel axis, and otherwise a note. Spared are operands of equal rank, and \
          pairing that is asked for by inserting an axis, as for masks, grids, distances and box overlaps.",
    example: "A prediction [8, 1] minus a target [8] gives [8, 8].",
    fix: "Squeeze or unsqueeze one side, so that both have the same rank.",
    messages: &[],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.broadcasts().filter_map(|(op, fact)| judge(context, op, fact)).collect()
}

fn judge(context: &Context, op: OpId, fact: &BroadcastFact) -> Option<Finding> {
    let (BroadcastKind::Elementwise(function), Some(result)) = (fact.kind, &fact.result) else { return None };
    let finding = |severity, remark: String, help: String| {
        let shapes = and_list(fact.operands.iter().map(|operand| operand.shape.to_string()).collect());
        Some(context.finding(&RULE, severity, op, &format!("broadcasts {shapes} to {result}{remark}"), help))
    };
    let mut pairs = fact.operands.iter().take(3).cartesian_product(fact.operands.iter().take(3));
    if let Some((vector, [channel, column])) = pairs.find_map(|(a, b)| Some((a, missed_channel(a, b)?)))
        && keepdims::shifted(context, fact).is_none()
    {
        let wanted = (0..result.len()).map(|at| if at == channel { result[at].size.clone() } else { 1.into() });
        let remark =
            format!(": the per-channel operand lands on axis {column}, not on the channel axis {channel}. {SILENT}");
        let help = format!("Reshape {} to {}.", operand_name(context, vector), wanted.collect::<Shape>());
        return finding(Severity::Warning, remark, help);
    }
    if !fact.outgrows_operands() {
        return None;
    }
    let (low, high) = uneven(context, fact)?;
    if !is_suspect(context, function, result, [low, high])
        || is_on_purpose(context, op, result, [low, high])
        || keepdims::shifted(context, fact).is_some()
    {
        return None;
    }
    // A constant stands in for labels only against a column, and only where the number of samples is fixed.
    let may_pair =
        |x: &Axis, y: &Axis| is_alike(x, y) && !(low.is_constant && (result.len() > 2 || cause::varies(context, x)));
    let mut columns = low.stretched.iter().copied().cartesian_product(high.stretched.iter().copied());
    let (low_name, high_name) = (operand_name(context, low), operand_name(context, high));
    let Some((i, j)) = columns.find(|&(i, j)| may_pair(&result[i], &result[j])) else {
        let help = format!("If that is not meant, unsqueeze {low_name} or squeeze {high_name} to the other's rank.");
        return finding(Severity::Note, ", which is larger than either".into(), help);
    };
    let (size, first, second) = (&result[i].size, i.min(j), i.max(j));
    let remark = format!(
        ": the size {size} lands on axes {first} and {second}, so every element is paired with every other. {SILENT}"
    );
    let help = match low.shape.element_count().equals(&high.shape.element_count()) {
        Some(false) => format!("Unsqueeze {low_name} so that its {size} is on axis {i}."),
        _ => format!("Reshape {low_name} to {}, or {high_name} to {}.", high.shape, low.shape),
    };
    finding(Severity::Warning, remark, help)
}

/// The channel axis and the column that an operand with one value per channel lands on instead.
fn missed_channel(vector: &Aligned, image: &Aligned) -> Option<[usize; 2]> {
    let (last, leading) = vector.shape.split_last().filter(|_| !image.is_constant)?;
    let column = vector.offset + leading.len();
    let is_channel = |axis: &Axis| axis.role == Some(Role::Channel) && axis.size.is_same(&last.size);
    let (channel, landing) = (image.offset + image.shape.iter().position(is_channel)?, image.axis_at(column)?);
    let is_on_space = matches!(landing.role, Some(Role::Height | Role::Width));
    let is_astray = match vector.is_constant {
        // With its leading axes written out, a constant that fits the width may well be a row of coordinates.
        true => landing.size.is(1) || leading.is_empty() && is_on_space,
        false => is_on_space && last.role == Some(Role::Channel),
    };
    (is_astray && !last.size.is(1) && leading.iter().all(|axis| axis.size.is(1))).then_some([channel, column])
}

fn is_suspect(context: &Context, function: Binary, result: &Shape, [low, high]: [&Aligned; 2]) -> bool {
    let is_activation = |operand: &Aligned| {
        operand.tensor.is_some_and(|tensor| context.shapes[tensor].dependence == Dependence::Values)
    };
    let is_batch = |operand: &Aligned| operand.stretched.iter().any(|&column| result[column].role == Some(Role::Batch));
    is_activation(high)
        && match function {
            Binary::Add | Binary::Sub | Binary::SquaredDifference => is_activation(low) || low.is_constant,
            // Times a constant, this is how scales and rotary tables are applied.
            Binary::Mul | Binary::Div | Binary::Pow | Binary::Select => is_activation(low),
            // Comparing positions makes a mask.
            _ => is_activation(low) && (is_float(context, high) || is_batch(low) && is_batch(high)),
        }
}

fn is_on_purpose(context: &Context, op: OpId, result: &Shape, [low, high]: [&Aligned; 2]) -> bool {
    let [low_source, high_source] = [low, high].map(|operand| Some(before_reshaping(context, operand.tensor?)));
    if low_source == high_source {
        return true;
    }
    let mut stretched = high.stretched.iter().filter_map(|&column| high.axis_at(column));
    if stretched.all(|axis| cause::is_inserted(context, axis)) {
        // Unless a prediction meets a label, one of them unsqueezed in the belief that the other is a column.
        let is_fed = |source: Option<TensorId>| source.is_some_and(|tensor| context.model[tensor].is_input);
        let has_label = is_fed(low_source) != is_fed(high_source) && !low.is_constant && is_float(context, low);
        return !(has_label && result.len() == 2);
    }
    // Squared distances are two vectors of norms and a matrix product.
    let is_table = |tensor: TensorId| context.shape(tensor).is_some_and(|shape| shape.has_same_sizes(result));
    let is_product = |tensor: TensorId| {
        flow::makers(context, tensor).any(|maker| context.shapes.category(context.model, maker) == Category::Layer)
    };
    let mut partners =
        flow::readers(context, op, is_table).into_iter().flat_map(|op| context.model[op].input_tensors());
    result.len() > 1 && partners.any(|tensor| is_table(tensor) && is_product(tensor))
}

/// The tensor that this one was reshaped or cast from.
fn before_reshaping(context: &Context, tensor: TensorId) -> TensorId {
    let earlier = |&tensor: &TensorId| {
        let op = context.model[tensor].producer?;
        context.model[op].input(0).filter(|_| context.shapes.category(context.model, op) == Category::Shape)
    };
    std::iter::successors(Some(tensor), earlier).take(4).last().unwrap_or(tensor)
}

fn is_float(context: &Context, operand: &Aligned) -> bool {
    operand.tensor.and_then(|tensor| context.shapes[tensor].dtype).is_some_and(DType::is_float)
}

/// Whether two axes may well be the same one. Some formats give each input a batch size of its own.
fn is_alike(a: &Axis, b: &Axis) -> bool {
    match a.role.zip(b.role) {
        Some((Role::Batch, Role::Batch)) => a.size.equals(&b.size) != Some(false),
        roles => a.size.is_same(&b.size) && roles.is_none_or(|(a, b)| a == b || a == Role::Batch || b == Role::Batch),
    }
}
