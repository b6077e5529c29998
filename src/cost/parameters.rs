//! Tells learnt weights from the other constants: shapes, axes, scalars and quantisation parameters.

use super::Amount;
use crate::analysis::Analysis;
use crate::model::{Category, Constant, DType, OpId, TensorId};
use crate::shapes::Dependence;

/// A weight reaches its layer through a few casts, transposes or dequantisations at most.
pub(crate) const MOST_PREPARATIONS: usize = 8;

/// Each weight's size, with the first op that applies it to an activation.
pub(super) fn by_reader(analysis: &Analysis) -> impl Iterator<Item = (OpId, Amount)> + '_ {
    let Analysis { model, shapes, .. } = analysis;
    model.tensor_ids().filter(|&tensor| model[tensor].constant.is_some()).filter_map(move |tensor| {
        let reader = *model.consumers(tensor).iter().find(|&&op| is_parameter(analysis, op, tensor))?;
        let onward = |&op: &OpId| {
            let result = model[op].output(0).filter(|&result| shapes[result].dependence != Dependence::Values)?;
            model.consumers(result).first().copied()
        };
        let layer = std::iter::successors(Some(reader), onward).take(MOST_PREPARATIONS).last()?;
        Some((layer, model[tensor].element_count().into()))
    })
}

/// Whether `op` reads the constant as a learnt weight.
pub(crate) fn is_parameter(analysis: &Analysis, op: OpId, constant: TensorId) -> bool {
    let (tensor, category) = (&analysis.model[constant], analysis.category(op));
    let is_layer = matches!(category, Category::Layer | Category::Quantization);
    let has_type = match tensor.dtype {
        Some(DType::Int64 | DType::Bool | DType::String) => false,
        // The bias of a quantised layer; anywhere else it is a shape.
        Some(DType::Int32) => is_layer && tensor.element_count().is_some_and(|count| count > 4),
        _ => true,
    };
    let is_vector = tensor.shape.as_ref().is_some_and(|shape| !shape.is_empty());
    let has_size = tensor.element_count() != Some(1) || (category == Category::Layer && is_vector);
    let is_quantization = || {
        let port = analysis.model[op].inputs.iter().find(|port| port.tensor == Some(constant));
        let role = port.map(|port| port.role.to_lowercase()).unwrap_or_default();
        role.contains("scale") || role.contains("zero")
    };
    // A state that starts as zeros takes no room in the file.
    let is_state = matches!(&tensor.constant, Some(Constant::Encoded(extent, _)) if extent.length == 0);
    has_type && has_size && !is_state && category != Category::Pool && !(is_layer && is_quantization())
}
