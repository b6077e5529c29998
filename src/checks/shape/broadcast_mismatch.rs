//! The `broadcast-mismatch` rule.

use itertools::Itertools;

use super::Remedy::{self, OrResize, Rewire};
use super::{have_diverged, operand_name};
use crate::checks::context::and_list;
use crate::checks::{Context, Finding, Rule};
use crate::model::{Align, Clash, Stretch};
use crate::shapes::{Aligned, BroadcastFact, Conflict, Role};

pub static RULE: Rule = Rule {
    name: "broadcast-mismatch",
    what: "Two operands have sizes that differ on an aligned axis, and neither can stretch.",
    why: "Most runtimes refuse the op. ncnn, MNN's Eltwise and TNN's stored operands do not check: they read past the \
          smaller operand, and crash or give wrong numbers. Operands align from the last axis, except in Paddle (at \
          `axis`) and ncnn (from the first axis).",
    example: "A bias [16] added to [1, 16, 72, 128] meets the width, 128, not the channels.",
    fix: "Reshape a per-channel operand to [C, 1, 1]. Where the sizes are off by a little, follow each back to the stride, \
          padding or resize at which they parted.",
    messages: &[
        "Attempting to broadcast an axis by a dimension other than 1",
        "Incompatible dimensions",
        "cannot broadcast",
        "Broadcast dimension mismatch",
        "Broad cast error",
        "are not broadcastable",
        "operands could not be broadcast together",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::Broadcast, |op, conflict| {
        let Some(fact) = context.shapes[op].broadcast.as_deref().filter(|fact| fact.clash.is_some()) else {
            return (
                format!("cannot combine its operands: {}", conflict.detail),
                OrResize("Give the operands matching shapes.".into()),
            );
        };
        let shapes = and_list(fact.operands.iter().map(|operand| operand.shape.to_string()).collect());
        let predicate = match fact.rule.stretch {
            Stretch::Never => format!("never broadcasts, but is given {shapes}"),
            _ => format!("cannot broadcast {shapes}: {}", conflict.detail),
        };
        (predicate, help(context, fact, conflict))
    })
}

fn help(context: &Context, fact: &BroadcastFact, conflict: &Conflict) -> Remedy {
    let by_size = |operand: &&Aligned| {
        (operand.shape.len(), operand.shape.sizes().filter(|size| !size.is(1)).count(), !operand.is_constant)
    };
    let operands = fact.operands.iter().filter(|operand| !operand.is_scalar() || fact.operands.len() == 2);
    let Some((small, large)) = operands.minmax_by_key(by_size).into_option() else { return OrResize(RULE.fix.into()) };
    let name = operand_name(context, small);
    if fact.rule.stretch == Stretch::Never {
        return OrResize(format!(
            "Expand {name} to {} first, or convert again so that a broadcasting op is used.",
            large.shape
        ));
    }
    if have_diverged(context, conflict) {
        return OrResize("Resize one branch to the other's size, or match their strides and padding.".into());
    }
    // Where would the smaller operand's sizes fit, in order? Channels are the likeliest place, and then, as for the keys
    // of an attention mask, the last.
    let mut fitted = vec![1.into(); large.shape.len()];
    let mut until = large.shape.len();
    let fits = small.shape.sizes().rev().filter(|size| !size.is(1)).all(|size| {
        let matching = (0..until).filter(|&at| large.shape[at].size.is_same(size));
        let found = matching.max_by_key(|&at| large.shape[at].role == Some(Role::Channel));
        found.inspect(|&at| (fitted[at], until) = (size.clone(), at)).is_some()
    });
    let alignment = match fact.rule.align {
        _ if small.shape.len() == large.shape.len() => String::new(),
        Align::Last | Align::At(..0) => " Operands are aligned from their last axis.".into(),
        Align::At(axis) => format!(" The op's axis attribute places it at axis {axis}."),
        Align::First => " This runtime aligns operands from their first axis, unlike NumPy.".into(),
    };
    if fits {
        Rewire(format!("Reshape {name} to [{}].{alignment}", fitted.iter().join(", ")))
    } else if small.is_constant {
        OrResize(format!(
            "Slice or resize the constant {name} to the size in use, or export again at that size.{alignment}"
        ))
    } else {
        OrResize(format!("Make the sizes equal, or make one of them 1.{alignment}"))
    }
}
