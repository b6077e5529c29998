//! Traces a size back to where it was decided.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Context;
use crate::model::{OpId, Operand, Padding, PoolExtent, Semantics, TensorId, Window};
use crate::shapes::{Axis, Origin, Value};

/// The latest changes are the likeliest culprits, so a long history keeps this many of them.
const SHOWN_CHANGES: usize = 3;

/// `26 comes from the height 100 of input "x", which becomes 13 at Conv "a" (stride 2), then 26 at ...`.
pub fn sentence(context: &Context, axis: &Axis) -> Option<String> {
    let history = context.shapes.history(axis).map(|id| context.shapes.origin(id)).collect_vec();
    let (root, changes) = history.split_last()?;
    let start = source(context, root);
    let change = |origin: &&Origin| {
        Some(format!("{} at {}", origin.size, decider(context, context.model[origin.tensor].producer?)))
    };
    let shown = changes.iter().take(SHOWN_CHANGES).rev().filter_map(change).join(", then ");
    Some(match changes.len() {
        0 if root.size == axis.size => format!("{} is {start}.", axis.size),
        0 => format!("{} comes from {}, {start}.", axis.size, root.size),
        1..=SHOWN_CHANGES => format!("{} comes from {}, {start}, which becomes {shown}.", axis.size, root.size),
        count => {
            let (skipped, reached) = (count - SHOWN_CHANGES, &changes[SHOWN_CHANGES].size);
            let steps = if skipped == 1 { "one step".to_owned() } else { format!("{skipped} steps") };
            format!(
                "{} comes from {}, {start}, which becomes {reached} in {steps}, then {shown}.",
                axis.size, root.size
            )
        }
    })
}

fn source(context: &Context, origin: &Origin) -> String {
    let (tensor, name) = (&context.model[origin.tensor], context.quoted(origin.tensor));
    let role = context.shape(origin.tensor).and_then(|shape| shape.get(origin.axis)?.role);
    match (tensor.producer, role) {
        (_, Some(role)) if tensor.is_input => format!("the {} size of input {name}", role.name()),
        _ if tensor.is_input => format!("axis {} of input {name}", origin.axis),
        (Some(op), _) if tensor.constant.is_none() => format!("set by {}", decider(context, op)),
        _ => format!("axis {} of the constant {name}", origin.axis),
    }
}

/// An op with the setting by which it changes sizes.
fn decider(context: &Context, op: OpId) -> String {
    let values = |operand: &Operand| match operand {
        Operand::Input(slot) => context.shapes[context.model[op].input(*slot)?].values_text(),
        Operand::Ints(values) => Some(format!("{values:?}")),
        Operand::Floats(values) => Some(format!("{values:?}")),
        _ => None,
    };
    let labelled = |label: &str, operand: &Operand| {
        values(operand).filter(|text| text != "[]").map(|text| format!("{label} {text}"))
    };
    let setting = context.steps(op).iter().find_map(|step| match step {
        Semantics::Conv(conv) => Some(describe_window(&conv.window)),
        Semantics::Pool(pool) => match &pool.extent {
            PoolExtent::Window(window) => Some(describe_window(window)),
            _ => None,
        },
        Semantics::Resize(resize) => labelled("sizes", &resize.sizes).or_else(|| labelled("scales", &resize.scales)),
        Semantics::Reshape { shape, .. } | Semantics::Expand { shape, .. } | Semantics::Fill { shape, .. } => {
            labelled("shape", shape)
        }
        Semantics::Pad { amounts, .. } => labelled("padding", amounts),
        Semantics::Slice(slice) => {
            Some(format!("{} {}", labelled("from", &slice.starts)?, labelled("to", &slice.ends)?))
        }
        _ => None,
    });
    setting.map_or_else(|| context.named(op), |setting| format!("{} ({setting})", context.named(op)))
}

fn describe_window(window: &Window) -> String {
    let compact = |values: &[i64]| {
        if values.iter().all_equal() { values.first().map(i64::to_string) } else { Some(format!("{values:?}")) }
    };
    let padding = match &window.padding {
        Padding::None => Some("0".to_owned()),
        Padding::Explicit(pads) => compact(&pads.iter().flat_map(|&(before, after)| [before, after]).collect_vec()),
        Padding::Same => Some("same".to_owned()),
    };
    let settings = [("kernel", compact(&window.kernel)), ("stride", compact(&window.strides)), ("padding", padding)];
    settings.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value?))).join(", ")
}

/// The tensors that carry a size, from `tensor` back to where it started.
pub fn path(context: &Context, tensor: TensorId, axis: &Axis) -> Vec<TensorId> {
    let history: FxHashSet<_> = context.shapes.history(axis).collect();
    // Origins are numbered in the order they were made, so the highest is the nearest.
    let nearest = |tensor: TensorId| {
        let info = &context.shapes[tensor];
        let in_values = info.values.iter().flat_map(|values| values.iter()).filter_map(|value| match value {
            Value::Int(axis) => Some(axis),
            _ => None,
        });
        let axes = info.shape.iter().flat_map(|shape| shape.iter()).chain(in_values);
        axes.filter_map(|axis| axis.origin).filter(|origin| history.contains(origin)).max()
    };
    let mut seen = FxHashSet::default();
    let earlier = |&tensor: &TensorId| {
        let inputs = context.model[context.model[tensor].producer?].input_tensors();
        let carriers = inputs.filter_map(|input| Some((std::cmp::Reverse(nearest(input)?), input)));
        carriers.min_by_key(|(nearness, _)| *nearness).map(|(_, input)| input).filter(|&input| seen.insert(input))
    };
    std::iter::successors(Some(tensor), earlier).collect()
}
