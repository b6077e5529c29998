//! Applies one set of input sizes to two models, which may name their inputs differently.

use std::sync::Arc;

use super::{A, B};
use crate::analysis::{Analysis, Error, Options};
use crate::model::Model;
use crate::parallel::Cores;
use crate::shapes::InputSizes;

/// Those of the sizes that name an input or a symbol of this model.
pub fn sizes_for(model: &Model, sizes: &InputSizes) -> InputSizes {
    let mut own = InputSizes { inputs: sizes.inputs.clone(), ..InputSizes::default() };
    own.inputs.retain(|name, _| model.inputs().any(|input| model[input].name == *name));
    let fits = |&(name, &size): &(&String, &i64)| {
        InputSizes { dims: [(name.clone(), size)].into(), ..own.clone() }.check(model).is_ok()
    };
    own.dims = sizes.dims.iter().filter(fits).map(|(name, &size)| (name.clone(), size)).collect();
    own
}

/// Analyses each model with the sizes that it has names for. A name that neither has is an error.
pub fn analyse(models: [Arc<Model>; 2], sizes: &InputSizes) -> Result<[Analysis; 2], Error> {
    let second = sizes_for(&models[B], sizes);
    let mut unclaimed = sizes.clone();
    unclaimed.inputs.retain(|name, _| !second.inputs.contains_key(name));
    unclaimed.dims.retain(|name, _| !second.dims.contains_key(name));
    unclaimed.check(&models[A])?;
    let analyse = |which: usize, sizes| Analysis::new(models[which].clone(), Options { sizes, ..Options::default() });
    let cores = Cores::for_graph(models[B].ops.len());
    let (first, second) = cores.join(|| analyse(A, sizes_for(&models[A], sizes)), || analyse(B, second));
    Ok([first?, second?])
}
