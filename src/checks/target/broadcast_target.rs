//! The `broadcast-target` rule.

use itertools::Itertools;

use super::{Breach, ceilings, each_op, enforce};
use crate::checks::shape::operand_name;
use crate::checks::{Context, Finding, Rule, name_axes};
use crate::model::{Binary, OpId, Severity};
use crate::shapes::{Aligned, Axis, BroadcastFact, BroadcastKind, Shape};
use crate::targets::{AxisLists, BroadcastLimit};

pub static RULE: Rule = Rule {
    name: "broadcast-target",
    what: "A valid broadcast is one that the target cannot do.",
    why: "Accelerators and old runtimes have kernels for some patterns of stretching only. On the others they refuse the \
          model, abort, give wrong numbers or hand the op to the CPU.",
    example: "Paddle 1.6 multiplies a [1, 128, 1, 1] gate by a [1, 128, 72, 128] feature map. It stretches only the second \
              operand, so the same multiplication works the other way round.",
    fix: "Put the larger operand first, give both the same rank, or expand one explicitly.",
    messages: &[
        "ShapeError: broadcast dimension mismatch",
        "Broadcast dimension mismatch",
        "input dims is illegal",
        "opencl binary layer inputs not support dims > 4",
        "Doesn't support broadcasting",
        "ElementwiseAddImage doesn't support axis",
        "NNAPI does not support broadcast batch matmul",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    enforce(context, &RULE, Vec::new(), &context.target.family.broadcast_target, |limit, target| match &limit.when {
        &BroadcastLimit::AnyStretches { from, scalar_works } => each_op(context, limit, |op| {
            any_stretches(context, op, |position, operand, rank| {
                let is_scalar = operand.shape.len() <= 1 && operand.is_scalar();
                position >= from
                    && !(scalar_works && is_scalar)
                    && (operand.shape.len() < rank || !operand.stretched.is_empty())
            })
        }),
        BroadcastLimit::AboveByRelease(additions) => {
            let ranks = ceilings::ranks(additions, target);
            each_op(context, limit, |op| above_rank(context, op, *ranks.get(&*context.model[op].op_type)?))
        }
        when => each_op(context, limit, |op| Pair::of(context, op)?.breach(when)),
    })
}

/// The first operand that `offends`, given its position and the result's rank.
fn any_stretches(context: &Context, op: OpId, offends: impl Fn(usize, &Aligned, usize) -> bool) -> Option<Breach> {
    let fact = context.shapes[op].broadcast.as_deref()?;
    let (_, operand) =
        fact.operands.iter().enumerate().find(|&(position, operand)| offends(position, operand, fact.rank))?;
    let (name, result) = (operand_name(context, operand), fact.result.as_ref()?);
    let part = if fact.kind == BroadcastKind::MatMulBatch { "the batch axes of " } else { "" };
    let breach = Breach::at(context, op, &format!("stretches {part}{name} from {} to {result}", operand.shape));
    Some(Breach {
        path: operand.tensor.into_iter().collect(),
        ..breach.advising(format!("Expand or tile {part}{name} to {result} first."))
    })
}

fn above_rank(context: &Context, op: OpId, highest: usize) -> Option<Breach> {
    let mut breach = any_stretches(context, op, |_, operand, rank| {
        rank > highest && !operand.stretched.is_empty() && !operand.is_scalar()
    })?;
    breach.fact += &format!(", where the limit is {highest} axes");
    Some(breach)
}

/// An elementwise op whose two operands do broadcast.
struct Pair<'a, 'model> {
    context: &'a Context<'model>,
    op: OpId,
    fact: &'a BroadcastFact,
    first: &'a Aligned,
    second: &'a Aligned,
    result: &'a Shape,
}

impl<'a, 'model> Pair<'a, 'model> {
    fn of(context: &'a Context<'model>, op: OpId) -> Option<Self> {
        let fact = context.shapes[op].broadcast.as_deref()?;
        let [first, second] = &fact.operands[..] else { return None };
        Some(Self { context, op, fact, first, second, result: fact.result.as_ref()? })
    }

    fn breach(&self, when: &BroadcastLimit) -> Option<Breach> {
        match *when {
            BroadcastLimit::FirstStretches { lower_rank_works } => self
                .first_stretches()
                .filter(|_| !lower_rank_works || self.first.shape.len() == self.second.shape.len()),
            BroadcastLimit::SecondStretchesInside { one_axis_works } => self.second_stretches_inside(one_axis_works),
            BroadcastLimit::BothStretch { stored_operand_works, except_at_rank } => {
                let is_spared = except_at_rank == Some(self.fact.rank)
                    || (stored_operand_works && (self.first.is_constant || self.second.is_constant));
                (self.fact.outgrows_operands() && !is_spared).then(|| self.both_stretch())
            }
            BroadcastLimit::GeneralAboveRank(rank) => self.general_above(rank),
            BroadcastLimit::UnequalRanks => self.unequal_ranks(),
            BroadcastLimit::AxesOutside(ref entries) => self.axes_outside(AxisLists::at_rank(entries, self.fact.rank)?),
            BroadcastLimit::SecondRankOutside(ref ranks) => (!ranks.contains(&self.second.shape.len())).then(|| {
                let predicate = format!(
                    "has the second operand {}, of rank {}",
                    self.described(self.second),
                    self.second.shape.len()
                );
                self.report(&predicate, self.expand(self.second))
            }),
            BroadcastLimit::AnyStretches { .. } | BroadcastLimit::AboveByRelease(_) => None,
        }
    }

    fn first_stretches(&self) -> Option<Breach> {
        let Self { first, second, result, .. } = *self;
        if first.stretched.is_empty() && first.shape.len() >= second.shape.len() {
            return None;
        }
        let commutes =
            matches!(self.fact.kind, BroadcastKind::Elementwise(Binary::Add | Binary::Mul | Binary::Min | Binary::Max));
        let advice = if commutes && second.stretched.is_empty() {
            format!("Swap the operands, so that {} comes first.", self.name(second))
        } else {
            self.expand(first)
        };
        let (small, large) = (self.described(first), self.described(second));
        let breach = self.report(&format!("stretches its first operand, {small}, to {result} to meet {large}"), advice);
        Some(if first.shape.len() < second.shape.len() { breach } else { self.if_stretched(breach, first) })
    }

    fn second_stretches_inside(&self, one_axis_works: bool) -> Option<Breach> {
        let second = self.second;
        let last_kept = second.offset + second.shape.iter().rposition(|axis| !axis.size.is(1))?;
        let stretched = self.surely_stretched(second).collect_vec();
        let column = *stretched.iter().find(|column| (second.offset..last_kept).contains(column))?;
        if one_axis_works && stretched.len() == 1 {
            return None;
        }
        let (name, result) = (self.described(second), self.result);
        let predicate = format!("stretches its second operand, {name}, along axis {column} to give {result}");
        Some(self.report(&predicate, self.expand(second)))
    }

    fn both_stretch(&self) -> Breach {
        let (first, second) = (self.described(self.first), self.described(self.second));
        let predicate = format!("stretches both {first} and {second} to {}", self.result);
        self.if_stretched(self.if_stretched(self.report(&predicate, self.expand(self.first)), self.first), self.second)
    }

    fn general_above(&self, rank: usize) -> Option<Breach> {
        let is_general = |operand: &&Aligned| {
            let has_elements = |&column: &usize| operand.axis_at(column).is_some_and(|axis| !axis.size.is(1));
            let kept = (0..self.fact.rank).filter(has_elements).collect_vec();
            // Kernels exist for a scalar, a channel vector, and anything that matches from the fourth axis on.
            !matches!(kept[..], [] | [1]) && operand.stretched.iter().any(|&column| column >= 3)
        };
        let operand = [self.first, self.second].into_iter().find(is_general).filter(|_| self.fact.rank > rank)?;
        let predicate = format!("stretches {} to {}, of rank {}", self.described(operand), self.result, self.fact.rank);
        let advice = format!("{} Or merge adjacent axes until at most {rank} are left.", self.expand(operand));
        Some(self.if_stretched(self.report(&predicate, advice), operand))
    }

    fn axes_outside(&self, lists: &[Vec<usize>]) -> Option<Breach> {
        [self.first, self.second].into_iter().find_map(|operand| {
            let stretched = self.surely_stretched(operand).collect_vec();
            // An axis along which the result has one element may count as stretched or not.
            let may_be_one = |&column: &usize| operand.axis_at(column).is_some_and(|axis| !axis.size.is_at_least(2));
            let fits =
                |list: &Vec<usize>| stretched.iter().all(|column| list.contains(column)) && list.iter().all(may_be_one);
            (self.first.shape.len() == self.second.shape.len() && !stretched.is_empty() && !lists.iter().any(fits))
                .then(|| {
                    let predicate =
                        format!("stretches {} along {}", self.described(operand), name_axes(self.result, &stretched));
                    self.report(&predicate, self.expand(operand))
                })
        })
    }

    fn unequal_ranks(&self) -> Option<Breach> {
        let mut operands = [self.first, self.second];
        operands.sort_by_key(|operand| operand.shape.len());
        let [short, long] = operands;
        if short.shape.len() <= 1 || short.shape.len() == long.shape.len() {
            return None;
        }
        let may_be_one = |axis: &Axis| axis.size.int().is_none_or(|size| size == 1);
        let is_supported = match (&short.shape[..], &long.shape[..]) {
            ([_, _, _], [batch, _, _, _]) => may_be_one(batch),
            ([rows, columns], [batch, _, _, channels]) => {
                (may_be_one(batch) && short.is_scalar())
                    || [(rows, batch), (columns, channels)].iter().all(|(a, b)| a.size.equals(&b.size) != Some(false))
            }
            _ => false,
        };
        let predicate =
            format!("combines operands of different ranks, {} and {}", self.described(long), self.described(short));
        let ones = std::iter::repeat_n("1".to_owned(), long.shape.len() - short.shape.len());
        let padded = ones.chain(short.shape.sizes().map(ToString::to_string)).join(", ");
        (!is_supported).then(|| self.report(&predicate, format!("Give {} the shape [{padded}].", self.name(short))))
    }

    /// The columns along which the operand is stretched at every input size.
    fn surely_stretched(&self, operand: &Aligned) -> impl Iterator<Item = usize> {
        let is_above_one = |column: &usize| self.result.get(*column).is_some_and(|axis| axis.size.is_at_least(2));
        operand.stretched.iter().copied().filter(is_above_one)
    }

    /// An open size may turn out to be 1, and then nothing is stretched.
    fn if_stretched(&self, breach: Breach, operand: &Aligned) -> Breach {
        if self.surely_stretched(operand).next().is_some() {
            breach
        } else {
            Breach { ceiling: Severity::Warning, ..breach }
        }
    }

    fn report(&self, predicate: &str, advice: String) -> Breach {
        let path = self.fact.operands.iter().filter_map(|operand| operand.tensor).collect();
        Breach { path, ..Breach::at(self.context, self.op, predicate).advising(advice) }
    }

    fn name(&self, operand: &Aligned) -> String {
        operand_name(self.context, operand)
    }

    fn described(&self, operand: &Aligned) -> String {
        format!("{} {}", self.name(operand), operand.shape)
    }

    fn expand(&self, operand: &Aligned) -> String {
        format!("Expand or tile {} to {} first.", self.name(operand), self.result)
    }
}
