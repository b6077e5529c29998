//! Matches what each layer keeps in the `.tnnmodel` with what the file holds.

use super::layers::LayerType;
use super::proto::Line;
use super::resources::{self, Buffer, Entry};
use crate::formats::layer_list::element_count;

/// One buffer of a layer.
pub struct Stored<'a> {
    pub role: &'static str,
    /// None where neither file gives them.
    pub sizes: Option<Vec<i64>>,
    pub buffer: Option<&'a Buffer<'a>>,
}

/// The buffers without which the layer cannot run, with the sizes that its parameters imply.
pub fn required<'a>(line: &Line, layer_type: &LayerType) -> Vec<Stored<'a>> {
    let params = &line.params;
    let is_required = |role: &&str| match (layer_type.name, *role) {
        ("Gather", "data") => params.flag("data_in_resource"),
        ("Gather", _) => params.flag("indices_in_resource"),
        ("Scatter" | "ScatterND", _) => false,
        ("DetectionPostProcess", _) => params.flag("has_anchors"),
        ("BiasAdd", _) | ("MatMul", _) | (_, "operand") => line.head.inputs.len() == 1,
        (_, "bias") => params.flag("bias") || params.flag("has_bias") || params.flag("bias_term"),
        _ => true,
    };
    let sizes = |role| match role {
        "filter" => Some(filter_sizes(line, layer_type, params.int("input_channel"))),
        "bias" => outputs(line).map(|outputs| vec![outputs]),
        _ => None,
    };
    let plausible = |role| sizes(role).filter(|sizes: &Vec<i64>| sizes.iter().all(|&size| size > 0));
    let roles = resources::roles(layer_type.name).filter(is_required);
    roles.map(|role| Stored { role, sizes: plausible(role), buffer: None }).collect()
}

/// The buffers of the layer's entry. The error says how they contradict the layer's parameters.
pub fn matched<'a>(line: &Line, layer_type: &LayerType, entry: &'a Entry<'a>) -> Result<Vec<Stored<'a>>, String> {
    if !resources::roles(entry.layer_type).eq(resources::roles(layer_type.name)) {
        return Err(format!("was written for a layer of type {}", entry.layer_type));
    }
    // The runtime makes up a bias of zeros.
    let is_missing =
        |wanted: &Stored| wanted.role != "bias" && entry.buffers.iter().all(|(role, _)| *role != wanted.role);
    if let Some(missing) = required(line, layer_type).into_iter().find(is_missing) {
        return Err(format!("has no {}", missing.role));
    }
    let stored = |(role, buffer): &'a (&'static str, Buffer<'a>)| {
        let sizes = match (*role, outputs(line)) {
            ("filter" | "weight", Some(outputs)) => weight_sizes(line, layer_type, outputs, buffer)?,
            ("bias", Some(outputs)) if buffer.count() < outputs => {
                return Err(format!("has a bias of {} values, but the layer has {outputs} outputs", buffer.count()));
            }
            _ => buffer.sizes(),
        };
        Ok(Stored { role, sizes: Some(sizes), buffer: Some(buffer) })
    };
    entry.buffers.iter().map(stored).collect()
}

fn outputs(line: &Line) -> Option<i64> {
    [line.params.int("output_channel"), line.params.int("num_output")].into_iter().find(|&outputs| outputs > 0)
}

fn filter_sizes(line: &Line, layer_type: &LayerType, inputs_per_group: i64) -> Vec<i64> {
    let (outputs, groups) = (outputs(line).unwrap_or_default(), line.params.int("group").max(1));
    let channels = match layer_type.name {
        "Deconvolution" => [inputs_per_group.saturating_mul(groups), outputs / groups],
        _ => [outputs, inputs_per_group],
    };
    [&channels, line.params.ints("kernel")].concat()
}

/// The runtime ignores the stated input channels, so they are taken from the number of weights.
fn weight_sizes(line: &Line, layer_type: &LayerType, outputs: i64, buffer: &Buffer) -> Result<Vec<i64>, String> {
    let (count, kernel) = (buffer.count(), line.params.ints("kernel"));
    let per_input = element_count(kernel).and_then(|area| area.checked_mul(outputs));
    let sizes = filter_sizes(line, layer_type, per_input.and_then(|each| count.checked_div(each)).unwrap_or_default());
    if element_count(&sizes) == Some(count) {
        return Ok(sizes);
    }
    let kernel = if kernel.is_empty() { String::new() } else { format!(" with a kernel of {kernel:?}") };
    Err(format!("has {count} weights, which do not divide among {outputs} outputs{kernel}"))
}
