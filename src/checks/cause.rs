//! Traces a size back to where it was decided.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Context;
use crate::model::{OpId, Operand, Padding, PoolExtent, Semantics, TensorId, Window};
use crate::shapes::{Axis, Origin, Role, Value};

/// The latest changes are the likeliest culprits, so a long history keeps this many of them.
const SHOWN_CHANGES: usize = 3;
const SHORT_NAME: usize = 32;
/// Rules ask about many ops, so they follow a size back through no more changes than this.
const LONGEST_HISTORY: usize = 256;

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
            let branch = |which: &str, own: &[&Origin]| match &own[shared..] {
                [] => format!("{which} keeps {}.", fork.size),
                later => format!("{which} turns {} into {}.", fork.size, changes(context, later)),
            };
            let start = format!("Both sizes start as {}.", story(context, &a[..shared]));
            return vec![start, branch("One branch", a), branch("The other", b)];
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

/// The axis of an input that a size goes back to.
pub fn input_axis<'a>(context: &Context<'a>, axis: &Axis) -> Option<&'a Origin> {
    let root = context.shapes.origin(context.shapes.history(axis).take(LONGEST_HISTORY).last()?);
    context.model[root.tensor].is_input.then_some(root)
}

/// Whether a size follows one of an input's that the file leaves open, or that the user has changed.
pub fn varies(context: &Context, axis: &Axis) -> bool {
    input_axis(context, axis).is_some_and(|root| {
        let declared = context.model[root.tensor].shape.as_ref().and_then(|shape| shape.get(root.axis)?.fixed());
        declared.is_none_or(|size| !root.size.is(size))
    })
}

/// Whether an axis of size 1 was put there by an op that does nothing else, rather than left over by a computation.
pub fn is_inserted(context: &Context, axis: &Axis) -> bool {
    let origin = axis.origin.map(|id| context.shapes.origin(id)).filter(|origin| origin.parent.is_none());
    let Some((result, op)) = origin.and_then(|origin| Some((origin.tensor, context.model[origin.tensor].producer?)))
    else {
        return false;
    };
    // Converters write a transpose that moves only an image's axes of size 1 as a reshape.
    let rank = context.shapes[result].rank();
    let only_moves =
        rank > Some(3) && context.model[op].input(0).is_some_and(|input| context.shapes[input].rank() == rank);
    let inserts = |step: &Semantics| match step {
        Semantics::Reshape { .. } => !only_moves,
        _ => matches!(step, Semantics::Unsqueeze { .. } | Semantics::Slice(_)),
    };
    axis.size.is(1) && context.steps(op).iter().any(inserts)
}
