//! The `precision-risk` rule.

use itertools::Itertools;

use super::huge_constants::HugeConstants;
use super::{Breach, each_op, enforce, is_activation, numbers, with_shape};
use crate::checks::{Context, Finding, Rule, flow};
use crate::model::{
    AttributeValue, AxisFunction, Binary, Category, DType, Op, OpId, Operand, Reduction, Semantics, Severity, TensorId,
    Unary,
};
use crate::shapes::{AxesKind, Dim};
use crate::targets::PrecisionLimit;
use crate::weights::FP16_MAX;

pub static RULE: Rule = Rule {
    name: "precision-risk",
    what: "Values are likely to overflow in float16, or to lose their meaning in int8.",
    why: "float16 ends at 65504: a larger constant becomes infinite, and so does the square of anything above 256. The result \
          is NaN, without a message. An int8 Concat has one scale, so probabilities that share it with pixel coordinates \
          all round to 0. Clip bounds are spared, and so is float32 on a target that keeps it.",
    example: "An attention mask is multiplied by -1e9 in float16. That is minus infinity, and 0 times it is NaN.",
    fix: "Use a smaller constant such as -1e4, keep the op in float32, or give probabilities an output of their own.",
    messages: &[],
    check,
};

/// Probabilities are still of use with 32 levels.
const COARSEST_STEP: f64 = 1.0 / 32.0;
/// A Concat's operand is traced back through no more ops than this.
const LONGEST_CHAIN: usize = 12;

fn check(context: &Context) -> Vec<Finding> {
    let constants = &HugeConstants::new(context);
    let in_file = context.model.op_ids().filter_map(|op| {
        let (breach, consequence) = match context.shapes[context.model[op].output(0)?].dtype? {
            DType::Float16 => (
                cast_overflow(context, constants, op).or_else(|| sum_of_squares(context, op))?,
                "An overflow gives infinity, then NaN, and no message.",
            ),
            _ => (
                mixed_concat(context, op)?,
                "They share one scale, so the probabilities round to a few levels or to 0, without a message.",
            ),
        };
        let message = format!("{}. {consequence}", breach.fact);
        Some(Finding { path: breach.path, ..Finding::new(&RULE, Severity::Warning, op, message, breach.advice?) })
    });
    enforce(context, &RULE, in_file.collect(), &context.target.family.precision_risk, |limit, target| {
        // Masks are read first, so that the biases of a large model do not use up what may be read.
        for op in before_softmax(context) {
            huge_constant(context, constants, op);
        }
        each_op(context, limit, |op| {
            let output = context.model[op].output(0)?;
            if context.shapes[output].dtype != Some(DType::Float32)
                || !is_activation(context, output)
                || stays_wide(&context.model[op], &limit.when)
            {
                return None;
            }
            // Every normalisation squares and sums, so those are mentioned only for a target that was asked for.
            let is_current = *target == context.target;
            huge_operand(context, constants, op)
                .or_else(|| is_current.then(|| sum_of_squares(context, op).or_else(|| long_sum(context, op)))?)
        })
    })
}

fn stays_wide(op: &Op, when: &PrecisionLimit) -> bool {
    let PrecisionLimit::HalfUnlessBit { attribute, bit } = when else { return false };
    op.attribute(attribute).and_then(AttributeValue::int).is_some_and(|flags| flags >> bit & 1 == 1)
}

/// The last few ops on the way to each Softmax.
fn before_softmax(context: &Context) -> impl Iterator<Item = OpId> {
    let softmaxes = context.axes().filter(|(_, fact)| matches!(fact.kind, AxesKind::Along(AxisFunction::Softmax, _)));
    softmaxes.filter_map(|(_, fact)| fact.input).flat_map(|scores| flow::makers(context, scores).take(4))
}

/// A constant beyond float16's range that the op computes with. Bounds and comparisons work with infinity too.
fn huge_constant(context: &Context, constants: &HugeConstants, op: OpId) -> Option<f64> {
    context.steps(op).iter().find_map(|step| match step {
        Semantics::Elementwise {
            function: Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Select,
            operands,
            ..
        } => operands.iter().find_map(|operand| constants.in_operand(op, operand)),
        _ => None,
    })
}

fn overflow(context: &Context, op: OpId, verb: &str, value: f64, ending: &str) -> Breach {
    let (smaller, value) = (1e4_f64.copysign(value), value as f32);
    Breach::at(context, op, &format!("{verb} the constant {value:e}{ending}, which ends at {FP16_MAX}")).advising(
        format!(
            "Replace {value:e} by a constant that fits, such as {smaller:e} for a mask, or keep this step in float32."
        ),
    )
}

fn huge_operand(context: &Context, constants: &HugeConstants, op: OpId) -> Option<Breach> {
    Some(overflow(context, op, "uses", huge_constant(context, constants, op)?, ", too large for float16"))
}

fn cast_overflow(context: &Context, constants: &HugeConstants, op: OpId) -> Option<Breach> {
    let model = context.model;
    let [Semantics::Map { input, function: Unary::Cast, .. }] = context.steps(op) else { return None };
    let source = model[op].input(0).filter(|&source| context.shapes[source].dtype != Some(DType::Float16))?;
    let scaled_by = || {
        let maker = model[source].producer?;
        let keeps_it =
            matches!(context.steps(maker), [Semantics::Elementwise { function: Binary::Mul | Binary::Select, .. }]);
        keeps_it.then(|| huge_constant(context, constants, maker))?
    };
    let readers = model.consumers(model[op].output(0)?);
    // A layer's weights are not read.
    if model[source].constant.is_some()
        && readers.iter().any(|&reader| context.shapes.category(model, reader) == Category::Layer)
    {
        return None;
    }
    let value = constants.in_operand(op, input).or_else(scaled_by)?;
    let is_bound = |&reader: &OpId| {
        use Semantics::{Elementwise, Map};
        matches!(
            context.steps(reader),
            [Map { function: Unary::Clip, .. } | Elementwise { function: Binary::Min | Binary::Max, .. }, ..]
        )
    };
    (readers.is_empty() || !readers.iter().all(is_bound))
        .then(|| Breach { path: vec![source], ..overflow(context, op, "converts", value, " to float16") })
}

fn sum_of_squares(context: &Context, id: OpId) -> Option<Breach> {
    let op = &context.model[id];
    let sums = |&reader: &OpId| matches!(reduction(context, reader), Some(Reduction::Sum | Reduction::Mean));
    let squares = match context.steps(id) {
        [
            Semantics::Map { function: Unary::Square, .. }
            | Semantics::Elementwise { function: Binary::SquaredDifference, .. },
        ] => true,
        [Semantics::Elementwise { function: Binary::Mul, .. }] => op.input(0) == op.input(1),
        [Semantics::Elementwise { function: Binary::Pow, operands, .. }] => {
            numbers(context, id, operands.get(1)?).is_some_and(|exponent| exponent == [2.0])
        }
        _ => false,
    };
    let is_risky = (squares && context.model.consumers(op.output(0)?).iter().any(sums))
        || matches!(reduction(context, id), Some(Reduction::L2 | Reduction::SumSquare));
    let input = op.input(0).filter(|&input| is_risky && is_activation(context, input))?;
    let predicate =
        format!("squares {} for a sum, which overflows float16 once a value passes 256", with_shape(context, input));
    Some(
        Breach::at(context, id, &predicate)
            .advising("Scale the input down first, or keep the square and the sum in float32."),
    )
}

fn reduction(context: &Context, op: OpId) -> Option<Reduction> {
    match context.shapes[op].axes.as_ref()?.kind {
        AxesKind::Reduce(function) => Some(function),
        _ => None,
    }
}

fn long_sum(context: &Context, op: OpId) -> Option<Breach> {
    let fact = context.shapes[op].axes.as_ref()?;
    let shape =
        fact.shape.as_ref().filter(|_| matches!(reduction(context, op), Some(Reduction::Sum | Reduction::Mean)))?;
    let count = Dim::product(fact.resolved.iter().filter_map(|&axis| Some(&shape.get(axis)?.size))).int()?;
    let predicate = format!("adds up {count} elements of {shape}, which overflows float16 if their mean is 1");
    let breach = Breach::at(context, op, &predicate).advising("Reduce in two steps.");
    (count as f64 > FP16_MAX).then_some(Breach { ceiling: Severity::Note, ..breach })
}

/// An 8-bit Concat of probabilities and values that are not.
fn mixed_concat(context: &Context, id: OpId) -> Option<Breach> {
    let Some(Semantics::Concat { .. }) = context.steps(id).first() else { return None };
    let op = &context.model[id];
    let step = quantisation_step(context, op.output(0)?)?;
    let operands = op.input_tensors().filter(|&input| is_activation(context, input));
    let (bounded, unbounded): (Vec<_>, Vec<_>) = operands.partition(|&input| is_probability(context, input));
    let (&probabilities, &other) = bounded.first().zip(unbounded.first()).filter(|_| step > COARSEST_STEP)?;
    let predicate = format!(
        "joins the probabilities {} with the unbounded {} in 8 bits, at a step of {step:.3}",
        with_shape(context, probabilities),
        with_shape(context, other)
    );
    let advice = "Make them separate outputs, scale the other values to between 0 and 1, or leave this op unquantised.";
    Some(Breach { path: vec![probabilities, other], ..Breach::at(context, id, &predicate).advising(advice) })
}

/// The scale of a tensor that is held in 8 bits, or whose only reader puts it in 8 bits.
fn quantisation_step(context: &Context, tensor: TensorId) -> Option<f64> {
    let model = context.model;
    let is_narrow = |tensor: TensorId| matches!(context.shapes[tensor].dtype, Some(DType::Int8 | DType::Uint8));
    let stored = |tensor: TensorId| Some(f64::from(*model[tensor].quantization.as_ref()?.scales.first()?));
    stored(tensor).or_else(|| {
        let reader = model.consumers(tensor).iter().copied().exactly_one().ok()?;
        let quantised = model[reader].output(0).filter(|&output| is_narrow(output))?;
        let quantises = context.shapes.category(model, reader) == Category::Quantization;
        quantises
            .then(|| stored(quantised).or_else(|| numbers(context, reader, &Operand::Input(1))?.first().copied()))?
    })
}

fn is_probability(context: &Context, tensor: TensorId) -> bool {
    let model = context.model;
    let only_moves = |op: OpId| {
        matches!(context.shapes.category(model, op), Category::Shape | Category::Quantization)
            || matches!(context.steps(op), [Semantics::Slice(_) | Semantics::Split { .. }])
    };
    let earlier = |&op: &OpId| model[model[op].input_tensors().find(|&input| is_activation(context, input))?].producer;
    let mut makers = std::iter::successors(model[tensor].producer, earlier).take(LONGEST_CHAIN);
    makers
        .find(|&op| !only_moves(op))
        .is_some_and(|op| matches!(context.steps(op), [.., Semantics::Map { function: Unary::Sigmoid, .. }]))
}
