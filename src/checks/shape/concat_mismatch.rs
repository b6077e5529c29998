//! The `concat-mismatch` rule.

use super::Remedy::{self, OrResize, Rewire};
use super::have_diverged;
use crate::checks::{Context, Finding, Rule};
use crate::model::{Clash, OpId, Semantics};
use crate::shapes::Conflict;

pub static RULE: Rule = Rule {
    name: "concat-mismatch",
    what: "Tensors that are joined differ on an axis other than the one they are joined on, or the parts of a split do not add up.",
    why: "Most runtimes refuse the op. ncnn does not check, and corrupts its heap.",
    example: "A decoder joins an upsampled [1, 64, 26, 32] to a skip connection [1, 64, 25, 32].",
    fix: "Use an input size that every stride divides, match the branches' padding, or resize one branch to the other's size.",
    messages: &[
        "Non concat axis dimensions must match",
        "Can't merge shape info",
        "Error for concat size of op",
        "dimension of input[0] and input",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::Concat, |op, conflict| {
        (format!("cannot run: {}", conflict.detail), help(context, op, conflict))
    })
}

fn help(context: &Context, op: OpId, conflict: &Conflict) -> Remedy {
    if context.steps(op).iter().any(|step| matches!(step, Semantics::Split { .. })) {
        return OrResize("Give each output a size, so that they add up to the axis.".into());
    }
    let [a, b] = &conflict.sides[..] else { return Rewire("Unsqueeze or reshape the parts to one rank.".into()) };
    if have_diverged(context, conflict) {
        return OrResize("Match the two branches' padding and strides, or resize one to the other's size.".into());
    }
    let shapes = a.tensor.zip(b.tensor).and_then(|(a, b)| context.shape(a).zip(context.shape(b)));
    let differing: Vec<_> = shapes
        .iter()
        .flat_map(|(a, b)| a.sizes().zip(b.sizes()).enumerate())
        .filter_map(|(axis, (a, b))| (!a.is_same(b)).then_some(axis))
        .collect();
    let single = [(a, b), (b, a)]
        .into_iter()
        .find_map(|(own, other)| Some((own.tensor.filter(|_| own.axis.size.is(1))?, &other.axis.size)));
    OrResize(match (&differing[..], single) {
        (_, Some((tensor, size))) => {
            format!("Joining does not broadcast: expand {} from 1 to {size} there first.", context.quoted(tensor))
        }
        ([axis], _) => {
            format!("The parts differ only on axis {axis}: join them on that one, or make them equal there.")
        }
        _ => "Give every part the same size on all axes but the one they are joined on.".into(),
    })
}
