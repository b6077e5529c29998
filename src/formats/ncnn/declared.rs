//! The shapes that a `.param` states or implies.

use rustc_hash::FxHashMap;

use super::arrays;
use super::param::Line;
use crate::formats::layer_list::unary;
use crate::model::{DType, DeclaredDim};

/// What the file says of one blob.
#[derive(Clone, Default)]
pub struct Declared {
    pub dtype: Option<DType>,
    pub shape: Option<Vec<DeclaredDim>>,
}

/// For each layer, an entry for each of its first outputs.
pub fn of_outputs(layers: &[Line]) -> Vec<Vec<Declared>> {
    let demands = demands(layers);
    let dim = |size: i64| if size > 0 { DeclaredDim::Fixed(size) } else { DeclaredDim::Open };
    let dims = |sizes: Vec<i64>| sizes.into_iter().map(dim).collect();
    let of_layer = |line: &Line| {
        if line.head.layer_type != "Input" {
            return hints(line).map(|hint| Declared { dtype: None, shape: hint.map(dims) }).collect();
        }
        let demand = line.head.outputs.first().and_then(|output| demands.get(&**output)).cloned().unwrap_or_default();
        let stated = Some(arrays::stated_sizes(&line.params)).filter(|sizes| !sizes.is_empty());
        let stated: Option<Vec<_>> = stated.or_else(|| hints(line).next().flatten()).map(dims);
        let shape = match (stated, demand.shape) {
            // ncnn never reads the stated sizes, and early files list them channels first.
            (Some(stated), Some(demanded)) if contradicts(&stated, &demanded) => {
                let reversed: Vec<_> = stated.into_iter().rev().collect();
                Some(if contradicts(&reversed, &demanded) { demanded } else { reversed })
            }
            (stated, demanded) => stated.or(demanded),
        };
        vec![Declared { dtype: demand.dtype.or(Some(DType::Float32)), shape }]
    };
    layers.iter().map(of_layer).collect()
}

fn contradicts(stated: &[DeclaredDim], demanded: &[DeclaredDim]) -> bool {
    let differ = |(a, b): (&DeclaredDim, &DeclaredDim)| a.fixed().zip(b.fixed()).is_some_and(|(a, b)| a != b);
    stated.len() == demanded.len() && stated.iter().zip(demanded).any(differ)
}

/// The shape that ncnnoptimize recorded for each output, outermost first.
fn hints(line: &Line) -> impl Iterator<Item = Option<Vec<i64>>> {
    let numbers = line.params.ints("shape_hints");
    numbers.chunks_exact((numbers.len() / line.head.outputs.len().max(1)).max(1)).map(|hint| match *hint {
        [1, w, ..] => Some(vec![w]),
        [2, w, h, ..] => Some(vec![h, w]),
        [3, w, h, c] | [3, w, h, _, c] => Some(vec![c, h, w]),
        [4, w, h, d, c] => Some(vec![c, d, h, w]),
        _ => None,
    })
}

/// What the graph demands of each blob, as far as a layer that is meant for one rank shows it. pnnx states no input
/// shapes, and this gives them their rank and channels.
fn demands<'a>(layers: &'a [Line]) -> FxHashMap<&'a str, Declared> {
    let mut demands = FxHashMap::<&str, Declared>::default();
    for line in layers.iter().rev() {
        let (Some(layer_type), Some(input)) = (line.layer_type, line.head.inputs.first()) else { continue };
        let (name, params) = (layer_type.name, &line.params);
        let stated = || arrays::input_size(name, params).map_or(DeclaredDim::Open, DeclaredDim::Fixed);
        let floats = |shape| Some(Declared { dtype: None, shape: Some(shape) });
        let keeps_shape = ["Split", "UnaryOp", "BatchNorm", "Scale", "LayerNorm", "RMSNorm"].contains(&name)
            || unary(name).is_some()
            || params.flag("with_scalar");
        let demand = match name {
            "RNN" | "GRU" | "LSTM" | "MultiHeadAttention" => floats(vec![DeclaredDim::Open, stated()]),
            "Gemm" if params.flag("constantB") && !params.flag("transA") => {
                floats(vec![DeclaredDim::Open, params.int("constantK").into()])
            }
            "Embed" => Some(Declared { dtype: Some(DType::Int32), shape: Some(vec![DeclaredDim::Open]) }),
            _ if arrays::is_convolution(name) => {
                floats([vec![stated()], vec![DeclaredDim::Open; arrays::spatial_rank(name)]].concat())
            }
            _ if keeps_shape => line.head.outputs.iter().find_map(|output| demands.get(&**output)).cloned(),
            _ => None,
        };
        demands.extend(demand.map(|demand| (&**input, demand)));
    }
    demands
}
