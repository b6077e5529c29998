//! Traces a size back to where it was decided.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Context;
use crate::model::{OpId, Operand, Padding, PoolExtent, Semantics, TensorId, Window};
use crate::shapes::{Axis, Origin, Role, Value};

/// The latest changes are the likeliest culprits, so a long history keeps this many of them.
const SHOWN_CHANGES: usize = 3;
const SHORT_NAME: usize = 32;

/// Where the sizes were decided. Two that started as one are told from the point at which they parted.
pub fn sentences(context: &Context, axes: &[&Axis]) -> Vec<String> {
    let history = |axis: &&Axis| {
        let mut origins = context.shapes.history(axis).map(|id| context.shapes.origin(id)).collect_vec();
        origins.reverse();
        origins
    };
    let histories = axes.iter().map(history).collect_vec();
    if let [a, b] = &histories[..] {
        let shared = a.iter().zip(b).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
        if let Some(fork) = a[..shared].last() {
            let branch = |own: &[&Origin]| match &own[shared..] {
                [] => format!("One branch keeps {}.", fork.size),
                later => format!("One branch turns {} into {}.", fork.size, changes(context, later)),
            };
            return vec![format!("Both sizes start as {}.", story(context, &a[..shared])), branch(a), branch(b)];
        }
    }
    let sentence = |(axis, history): (&&Axis, &Vec<&Origin>)| match history[..] {
        [] => None,
        [only] if axis.size.as_symbol().is_some() => {
            Some(format!("{} stands for {}.", axis.size, source(context, only)))
        }
        [only] if only.size == axis.size => Some(format!("{} is {}.", axis.size, source(context, only))),
        _ => Some(format!("{} comes from {}.", axis.size, story(context, history))),
    };
    axes.iter().zip(&histories).filter_map(sentence).collect()
}

/// `100, the height of input "x", which becomes 50 at Conv "a" (stride 2)`.
fn story(context: &Context, history: &[&Origin]) -> String {
    let Some((root, later)) = history.split_first() else { return String::new() };
    let start = format!("{}, {}", root.size, source(context, root));
    if later.is_empty() { start } else { format!("{start}, which becomes {}", changes(context, later)) }
}

fn changes(context: &Context, origins: &[&Origin]) -> String {
    let (skipped, shown) =
        origins.split_at(if origins.len() > SHOWN_CHANGES { origins.len() + 1 - SHOWN_CHANGES } else { 0 });
    let summary = skipped.last().map(|last| format!("{} over {} ops", last.size, skipped.len()));
    let change = |origin: &&Origin| {
        Some(format!("{} at {}", origin.size, decider(context, context.model[origin.tensor].producer?)))
    };
    summary.into_iter().chain(shown.iter().filter_map(change)).join(", then ")
}

fn source(context: &Context, origin: &Origin) -> String {
    let (tensor, name) = (&context.model[origin.tensor], context.quoted(origin.tensor));
    let role = context.shape(origin.tensor).and_then(|shape| shape.get(origin.axis)?.role);
    let size = match role {
        Some(Role::Batch) => "the batch size".to_owned(),
        Some(Role::Channel) => "the channel count".to_owned(),
        Some(Role::Sequence) => "the sequence length".to_owned(),
        Some(role) => format!("the {}", role.name()),
        None => format!("axis {}", origin.axis),
    };
    match tensor.producer {
        _ if tensor.is_input => format!("{size} of input {name}"),
        Some(op) if tensor.constant.is_none() => format!("set by {}", decider(context, op)),
        _ => format!("{size} of the constant {name}"),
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
    let named = format!("{} \"{}\"", context.model[op].title(), shortened(&context.model.op_label(op)));
    setting.map_or(named.clone(), |setting| format!("{named} ({setting})"))
}

/// The last levels of a long name. A story names several ops, and the graph lights them all anyway.
fn shortened(name: &str) -> String {
    let tail = name.match_indices('/').map(|(at, _)| &name[at..]).find(|tail| tail.len() <= SHORT_NAME);
    tail.filter(|_| name.len() > SHORT_NAME + 4).map_or(name.to_owned(), |tail| format!("...{tail}"))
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
