//! The rows inside an op's box: weights, folded arithmetic, the attributes that matter, and what is highlighted.

use itertools::Itertools;

use super::face::{Action, Field, Tone};
use super::notation::{shape_text, values_text};
use super::wiring;
use super::wording::Writer;
use crate::model::{Attribute, AttributeValue, Category, OpId, Pool, PoolExtent, Semantics, TensorId, Window};
use crate::shapes::{AxesFact, AxesSource, BroadcastFact, Shape, Strength};

const MOST_OPERANDS: usize = 8;
/// Attributes, in any format, that say what an op does, or what it does with the axes of its input.
const TELLING_ATTRIBUTES: [&str; 16] = [
    "axis",
    "axes",
    "dim",
    "dims",
    "perm",
    "order",
    "orders",
    "shape",
    "starts",
    "ends",
    "split",
    "squeezeDims",
    "scale",
    "equation",
    "pooling_type",
    "pool_type",
];

pub(super) fn fields(writer: &Writer, op: OpId, category: Category) -> Vec<Field> {
    let facts = &writer.shapes[op];
    let mut fields = operands(writer, op, category);
    for step in writer.shapes.steps(writer.model, op) {
        match step {
            Semantics::Conv(conv) => {
                let has_filter_row = !fields.is_empty();
                window_fields(&conv.window, !has_filter_row, &mut fields);
                fields.extend((conv.groups != 1).then(|| Field::new("groups", conv.groups.to_string())));
            }
            Semantics::Pool(pool) => {
                if let Pool { extent: PoolExtent::Window(window), .. } = &**pool {
                    window_fields(window, true, &mut fields);
                }
            }
            _ => {}
        }
    }
    let native = &writer.model[op];
    if facts.axes.is_none() {
        let is_telling = |attribute: &&Attribute| {
            let is_plain = !matches!(attribute.value, AttributeValue::Tensor(_) | AttributeValue::Graph(_));
            // An elementwise op's axis is nearly always the default, and shows in its broadcast.
            let names = if category == Category::Arithmetic { &["scale", "bias"][..] } else { &TELLING_ATTRIBUTES };
            is_plain && attribute.value.ints() != Some(&[]) && names.contains(&&*attribute.name)
        };
        let telling = native.attributes.iter().filter(is_telling);
        fields.extend(telling.map(|attribute| Field::new(&*attribute.name, format!("= {}", attribute.value))));
    }
    fields.extend(native.fused_activation().map(|name| Field::new("then", name)));
    fields.extend(facts.axes.as_deref().map(axes_field));
    fields.extend(facts.stretching().and_then(broadcast_field));
    fields
}

fn operands(writer: &Writer, op: OpId, category: Category) -> Vec<Field> {
    let model = writer.model;
    let axes_operand = writer.shapes[op].axes.as_ref().and_then(|fact| match fact.source {
        AxesSource::Constant(tensor) => Some(tensor),
        _ => None,
    });
    let is_computed = |tensor: TensorId| model[tensor].producer.is_some_and(|from| !wiring::is_marker(model, from));
    let mut rows: Vec<(String, String, Action)> = Vec::new();
    let mut left_out = 0;
    for port in &model[op].inputs {
        let Some(tensor) = port.tensor.filter(|&tensor| Some(tensor) != axes_operand) else { continue };
        let is_drawn = !writer.cast.is_row(model, tensor);
        if is_drawn && (writer.view.show_arithmetic || !writer.view.spelled_out.contains(&model[tensor].name)) {
            continue;
        }
        if rows.len() == MOST_OPERANDS {
            left_out += 1;
            continue;
        }
        let info = &writer.shapes[tensor];
        let holds_weights = matches!(category, Category::Layer | Category::Normalization) && info.rank() > Some(0);
        // A quantised bias is integers, but no more worth reading than a float one.
        let is_bias = holds_weights && port.role.eq_ignore_ascii_case("bias");
        let value = match values_text(info, !holds_weights).filter(|_| !is_bias) {
            Some(values) => format!("= {values}"),
            None => format!("‹{}›", shape_text(info)),
        };
        let action = if is_computed(tensor) { Action::Arithmetic { tensor, is_drawn } } else { Action::Select(tensor) };
        // The four vectors of a batch norm take one row.
        match rows.last_mut() {
            Some((names, same, Action::Select(_))) if *same == value && holds_weights && !is_computed(tensor) => {
                names.push_str(", ");
                names.push_str(&port.role);
            }
            _ => rows.push((port.role.to_string(), value, action)),
        }
    }
    let fields = rows.into_iter().map(|(name, value, action)| Field::new(name, value).with_action(action));
    fields.chain((left_out > 0).then(|| Field::new(format!("and {left_out} more"), ""))).collect()
}

fn window_fields(window: &Window, with_kernel: bool, fields: &mut Vec<Field>) {
    if with_kernel && !window.kernel.is_empty() {
        fields.push(Field::new("kernel", window.kernel.iter().join("×")));
    }
    for (name, steps) in [("stride", &window.strides), ("dilation", &window.dilations)] {
        if steps.iter().any(|&step| step != 1) {
            let text = if steps.iter().all_equal() { steps[0].to_string() } else { steps.iter().join("×") };
            fields.push(Field::new(name, text));
        }
    }
}

/// `height, width`, where every one of the axes has a known role.
fn role_names(shape: Option<&Shape>, axes: &[usize]) -> Option<String> {
    let names: Option<Vec<_>> = axes.iter().map(|&axis| Some(shape?.get(axis)?.role?.name())).collect();
    names.filter(|names| !names.is_empty() && names.iter().all_unique()).map(|names| names.join(", "))
}

fn axes_field(fact: &AxesFact) -> Field {
    let (name, written) = match fact.written.as_deref() {
        Some([axis]) => ("axis", format!("= {axis}")),
        Some([]) => ("axes", if fact.resolved.is_empty() && fact.shape.is_some() { "none" } else { "all" }.to_owned()),
        Some(axes) => ("axes", format!("= [{}]", axes.iter().format(", "))),
        None => ("axes", "unknown".to_owned()),
    };
    let roles = role_names(fact.shape.as_ref(), &fact.resolved).map(|roles| format!("  ({roles})"));
    Field::new(name, written + &roles.unwrap_or_default()).with_tone(Tone::Reduce)
}

/// A scalar or a bias needs no more than its badge.
fn broadcast_field(fact: &BroadcastFact) -> Option<Field> {
    if fact.strength() == Strength::Quiet {
        return None;
    }
    let field = if let Some(column) = fact.clash {
        let sizes = fact.operands.iter().filter_map(|operand| operand.axis_at(column)).filter(|axis| !axis.size.is(1));
        Field::new(format!("axis {column}:"), sizes.map(|axis| &axis.size).join(" ≠ "))
    } else {
        let stretched =
            fact.operands.iter().filter(|operand| !operand.is_scalar()).flat_map(|operand| &operand.stretched);
        let axes: Vec<usize> = stretched.copied().sorted().dedup().collect();
        let numbered = || format!("{} {}", if axes.len() == 1 { "axis" } else { "axes" }, axes.iter().format(", "));
        let name = if fact.outgrows_operands() { "both stretch:" } else { "stretches" };
        Field::new(name, role_names(fact.result.as_ref(), &axes).unwrap_or_else(numbered))
    };
    Some(field.with_tone(Tone::Broadcast))
}
