//! The arrays that each layer takes from the `.bin`, in order. The file has neither names nor lengths.

use crate::formats::layer_list::{Params, element_count};

pub struct Array {
    pub role: &'static str,
    /// Outermost first.
    pub sizes: Vec<i64>,
    /// It starts with four bytes that say how it is encoded. Any other array is float32.
    pub tagged: bool,
    /// The role of the array that these are the scales of.
    pub scales_of: Option<&'static str>,
}

#[derive(Default)]
struct Arrays(Vec<Array>);

impl Arrays {
    fn tagged(&mut self, role: &'static str, sizes: impl Into<Vec<i64>>) {
        self.0.push(Array { role, sizes: sizes.into(), tagged: true, scales_of: None });
    }

    fn plain(&mut self, role: &'static str, sizes: impl Into<Vec<i64>>) {
        self.0.push(Array { role, sizes: sizes.into(), tagged: false, scales_of: None });
    }

    /// One vector per space-separated role; none if their length is not positive.
    fn vectors(&mut self, roles: &'static str, length: i64) {
        roles.split(' ').filter(|_| length > 0).for_each(|role| self.plain(role, [length]));
    }

    fn scales(&mut self, role: &'static str, of: &'static str, count: i64) {
        self.0.push(Array { role, sizes: vec![count], tagged: false, scales_of: Some(of) });
    }
}

/// The values for the spatial axes that a layer has, outermost first.
pub fn spatial(layer: &str, params: &Params, names: [&str; 3]) -> Vec<i64> {
    names[3 - spatial_rank(layer)..].iter().map(|name| params.int(name)).collect()
}

pub fn spatial_rank(layer: &str) -> usize {
    match layer {
        _ if layer.ends_with("1D") => 1,
        _ if layer.ends_with("3D") => 3,
        _ => 2,
    }
}

pub fn kernel(layer: &str, params: &Params) -> Vec<i64> {
    spatial(layer, params, ["kernel_d", "kernel_h", "kernel_w"])
}

pub fn is_convolution(layer: &str) -> bool {
    layer.contains("onvolution") || layer == "DeformableConv2D"
}

/// The input channels, over all groups, that `weight_data_size` implies. None where it implies no whole number.
pub fn input_size(layer: &str, params: &Params) -> Option<i64> {
    let directions = directions(params);
    let per_input = match layer {
        "RNN" => vec![directions, params.int("num_output")],
        "GRU" => vec![directions, 3, params.int("num_output")],
        "LSTM" => vec![directions, 4, params.int("hidden_size")],
        "MultiHeadAttention" => vec![params.int("embed_dim")],
        _ if is_convolution(layer) => [kernel(layer, params), vec![params.int("num_output")]].concat(),
        _ => vec![params.int("num_output")],
    };
    let (count, per_input) = (params.int("weight_data_size"), element_count(&per_input)?);
    (count > 0 && count.checked_rem(per_input)? == 0).then(|| count / per_input * params.int("group").max(1))
}

pub fn directions(params: &Params) -> i64 {
    if params.int("direction") == 2 { 2 } else { 1 }
}

/// The shape that an Input or a MemoryData states; empty if it states none.
pub fn stated_sizes(params: &Params) -> Vec<i64> {
    let [c, d, h, w] = ["c", "d", "h", "w"].map(|name| params.int(name));
    if d != 0 { vec![c, d, h, w] } else { [c, h, w].into_iter().skip_while(|&size| size == 0).collect() }
}

pub fn of(layer: &str, params: &Params) -> Vec<Array> {
    let mut arrays = Arrays::default();
    let int = |name| params.int(name);
    let affine = |name| if params.flag("affine") { int(name) } else { 0 };
    match layer {
        _ if params.flag("dynamic_weight") => {}
        _ if is_convolution(layer) || layer == "InnerProduct" || layer == "Embed" => {
            filters(&mut arrays, layer, params)
        }
        "RNN" | "GRU" | "LSTM" => recurrent(&mut arrays, layer, params),
        "Gemm" => gemm(&mut arrays, params),
        "MultiHeadAttention" => attention(&mut arrays, params),
        "MemoryData" => match stated_sizes(params) {
            sizes if sizes.is_empty() => {}
            sizes if params.flag("load_type") => arrays.plain("data", sizes),
            sizes => arrays.tagged("data", sizes),
        },
        "BatchNorm" => arrays.vectors("slope mean variance bias", int("channels")),
        "Bias" => arrays.vectors("bias", int("bias_data_size")),
        "PReLU" => arrays.vectors("slope", int("num_slope")),
        "Scale" if params.flag("bias_term") => arrays.vectors("scale bias", int("scale_data_size")),
        "Scale" | "Normalize" | "Quantize" => arrays.vectors("scale", int("scale_data_size")),
        "Padding" => arrays.vectors("values", int("per_channel_pad_data_size")),
        "InstanceNorm" | "GroupNorm" => arrays.vectors("gamma beta", affine("channels")),
        "LayerNorm" => arrays.vectors("gamma beta", affine("affine_size")),
        "RMSNorm" => arrays.vectors("gamma", affine("affine_size")),
        "Dequantize" | "Requantize" => {
            arrays.vectors("scale", int("scale_data_size"));
            arrays.vectors("scale_in", int("scale_in_data_size"));
            arrays.vectors("scale_out", int("scale_out_data_size"));
            arrays.vectors("bias", int("bias_data_size"));
        }
        _ => {}
    }
    arrays.0
}

fn filters(arrays: &mut Arrays, layer: &str, params: &Params) {
    let (outputs, groups) = (params.int("num_output"), params.int("group").max(1));
    let sizes = match input_size(layer, params) {
        Some(rows) if layer == "Embed" => vec![rows, outputs],
        Some(inputs) if layer == "InnerProduct" => vec![outputs, inputs],
        Some(inputs) => [vec![outputs, inputs / groups], kernel(layer, params)].concat(),
        None => vec![params.int("weight_data_size")],
    };
    arrays.tagged("weight", sizes);
    if params.flag("bias_term") {
        arrays.plain("bias", [outputs]);
    }
    let int8 = params.int("int8_scale_term");
    match (layer, int8) {
        (_, 0) => return,
        ("Embed", _) => return arrays.scales("weight_scale", "weight", 1),
        ("ConvolutionDepthWise", 1 | 101) => arrays.scales("weight_scales", "weight", groups),
        ("ConvolutionDepthWise", _) => arrays.scales("weight_scale", "weight", 1),
        _ => arrays.scales("weight_scales", "weight", outputs),
    }
    arrays.plain("input_scale", [1]);
    if int8 > 100 && layer != "InnerProduct" {
        arrays.plain("output_scale", [1]);
    }
}

fn recurrent(arrays: &mut Arrays, layer: &str, params: &Params) {
    let (outputs, directions) = (params.int("num_output"), directions(params));
    let (hidden, gates, biases) = match layer {
        "LSTM" => (params.int("hidden_size"), 4, 4),
        "GRU" => (outputs, 3, 4),
        _ => (outputs, 1, 1),
    };
    let inputs = params.int("weight_data_size").checked_div(directions * hidden * gates).unwrap_or_default();
    arrays.tagged("weight_xc", [directions, hidden * gates, inputs]);
    arrays.tagged("bias_c", [directions, biases, hidden]);
    arrays.tagged("weight_hc", [directions, hidden * gates, outputs]);
    if hidden != outputs {
        arrays.tagged("weight_hr", [directions, outputs, hidden]);
    }
    if params.flag("int8_scale_term") {
        arrays.plain("weight_xc_scales", [directions, hidden * gates]);
        arrays.plain("weight_hc_scales", [directions, hidden * gates]);
    }
}

/// Weights packed in a few bits each, with a scale for each block of a row.
pub struct Blocks {
    bits: i64,
    size: i64,
    has_input_scales: bool,
}

impl Blocks {
    pub fn of(params: &Params) -> Option<Self> {
        let term = params.int("quantize_term");
        (term >= 400).then(|| Self { bits: term / 100, size: 32 << (term % 10), has_input_scales: term / 10 % 10 == 1 })
    }

    fn bytes(&self, columns: i64) -> i64 {
        (columns * self.bits + 7) / 8
    }

    fn count(&self, columns: i64) -> i64 {
        (columns + self.size - 1) / self.size
    }
}

fn gemm(arrays: &mut Arrays, params: &Params) {
    let [m, n, k] = ["constantM", "constantN", "constantK"].map(|name| params.int(name));
    let [has_a, has_b, has_c] = ["constantA", "constantB", "constantC"].map(|name| params.flag(name));
    let blocks = Blocks::of(params);
    if has_a {
        arrays.tagged("A", if params.flag("transA") { [k, m] } else { [m, k] });
    }
    if has_b {
        let row = blocks.as_ref().map_or(k, |blocks| blocks.bytes(k));
        arrays.tagged("B", if params.flag("transB") { [n, row] } else { [k, n] });
    }
    match params.member("constant_broadcast_type_C").filter(|_| has_c) {
        Some("scalar") => arrays.tagged("C", [1]),
        Some("M") => arrays.tagged("C", [m]),
        Some("Mx1") => arrays.tagged("C", [m, 1]),
        Some("MxN") => arrays.tagged("C", [m, n]),
        Some("1xN") => arrays.tagged("C", [1, n]),
        _ => {}
    }
    if let Some(blocks) = blocks {
        arrays.plain("B_block_scales", [n, blocks.count(k)]);
        arrays.vectors("input_scales", if blocks.has_input_scales { k } else { 0 });
    } else if params.flag("quantize_term") {
        if has_a {
            arrays.scales("A_scales", "A", m);
        }
        if has_b {
            arrays.scales("B_scale", "B", 1);
        }
    }
}

fn attention(arrays: &mut Arrays, params: &Params) {
    let embed = params.int("embed_dim");
    let query = params.int("weight_data_size").checked_div(embed).unwrap_or_default();
    let projections = [
        (["q_weight", "q_bias", "q_scales", "q_input_scales"], embed, query),
        (["k_weight", "k_bias", "k_scales", "k_input_scales"], embed, params.int("kdim")),
        (["v_weight", "v_bias", "v_scales", "v_input_scales"], embed, params.int("vdim")),
        (["out_weight", "out_bias", "out_scales", "out_input_scales"], query, embed),
    ];
    let blocks = Blocks::of(params);
    for ([weight, bias, ..], rows, columns) in projections {
        arrays.tagged(weight, [rows, blocks.as_ref().map_or(columns, |blocks| blocks.bytes(columns))]);
        arrays.plain(bias, [rows]);
    }
    for ([weight, _, scales, _], rows, columns) in projections.into_iter().filter(|_| params.flag("quantize_term")) {
        match &blocks {
            Some(blocks) => arrays.plain(scales, [rows, blocks.count(columns)]),
            None => arrays.scales(scales, weight, if weight == "out_weight" { 1 } else { rows }),
        }
    }
    if blocks.is_some_and(|blocks| blocks.has_input_scales) {
        projections.into_iter().for_each(|([.., input_scales], _, columns)| arrays.plain(input_scales, [columns]));
    }
}
