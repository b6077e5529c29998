//! The ncnn layers that have a shape rule of their own.

use super::arrays;
use super::lower::{INPUT, Planner, UNSET};
use crate::model::*;

impl Planner<'_> {
    /// The multiply-accumulates of a recurrent layer or of attention.
    fn work(&self) -> Option<Size> {
        let (name, params) = (self.layer.name, &self.layer.params);
        let (rows, int) = (|input| self.size(input, 'h'), |name| Size::from(params.int(name)));
        let has_cache = params.flag("kv_cache");
        let cache = self.layer.blobs.saturating_sub(2);
        Some(match name {
            "RNN" | "GRU" | "LSTM" => {
                let has_projection = name == "LSTM" && params.int("hidden_size") != params.int("num_output");
                let gates = match name {
                    "LSTM" => int("hidden_size") * 4,
                    _ => int("num_output") * if name == "GRU" { 3 } else { 1 },
                };
                let projection = if has_projection { int("hidden_size") * int("num_output") } else { 0.into() };
                rows(0) * arrays::directions(params) * (gates * (self.size(0, 'w') + int("num_output")) + projection)
            }
            "MultiHeadAttention" if !has_cache => {
                // A key or a value that is left out is the operand before it.
                let last = self.layer.blobs.checked_sub(1 + usize::from(params.flag("attn_mask")))?;
                let count = |input: usize| Size::Count(Operand::Input(input.min(last)));
                (count(0) * 2 + count(1) + count(2) + rows(0) * rows(last.min(1)) * 2) * int("embed_dim")
            }
            "SDPA" => {
                let keys = if has_cache { rows(cache) + rows(1) } else { rows(1) };
                self.size(0, 'c') * rows(0) * keys * (self.size(0, 'w') + self.size(2, 'w'))
            }
            _ => return None,
        })
    }

    pub fn by_formula(&mut self) -> Option<Semantics> {
        let (name, params) = (self.layer.name, &self.layer.params);
        let width = (Size::Dim(INPUT, -1), "the input's width");
        let wanted = match name {
            "SDPA" => Some((Size::Dim(Operand::Input(1), -1), "the key's width")),
            "RNN" | "GRU" | "LSTM" | "MultiHeadAttention" => {
                arrays::input_size(name, params).map(|size| (size.into(), "the width that its weights take"))
            }
            _ => None,
        };
        self.plan.steps.extend(wanted.map(|wanted| Semantics::require(Clash::MatMul, width, wanted)));
        self.plan.work = self.work().map(Box::new);

        let int = |name| Size::from(params.int(name));
        let size = |letter| self.size(0, letter);
        let found = || Size::Fresh(0);
        let one_or_two = |flag| 1 + i64::from(params.flag(flag));
        let hop = || if params.flag("hoplen") { params.int("hoplen") } else { params.int("n_fft") / 4 };
        let complex_unless = |flag| (!params.flag(flag)).then_some(Size::Fixed(2));
        let (category, shapes) = match name {
            "Embed" => (Category::Data, vec![vec![size('w'), int("num_output")]]),
            "RNN" | "GRU" | "LSTM" => {
                let directions = arrays::directions(params);
                let [hidden, cell] = ["num_output", "hidden_size"].map(|width| vec![directions.into(), int(width)]);
                (Category::Layer, vec![vec![size('h'), int("num_output") * directions], hidden, cell])
            }
            "MultiHeadAttention" => {
                let cache = vec![int("embed_dim"), found()];
                (Category::Layer, vec![vec![size('h'), arrays::input_size(name, params)?.into()], cache.clone(), cache])
            }
            "SDPA" => {
                let length = || self.size(self.layer.blobs.saturating_sub(2), 'h') + self.size(1, 'h');
                let cache = |input| vec![self.size(input, 'c'), length(), self.size(input, 'w')];
                (Category::Layer, vec![vec![size('c'), size('h'), self.size(2, 'w')], cache(1), cache(2)])
            }
            "GridSample" => {
                let (start, end) = if params.flag("permute_fusion") { (1, None) } else { (0, Some(-1)) };
                let shape = [Size::Dim(INPUT, 0).into(), Part::Span(Operand::Input(1), start, end)];
                return Some(Semantics::formula(Category::Pool, [Output::new(INPUT, shape)]));
            }
            "Fold" => {
                let channels = size('h') / (params.int("kernel_h") * params.int("kernel_w"));
                (Category::Data, vec![vec![channels, int("output_h"), int("output_w")]])
            }
            "ROIPooling" | "ROIAlign" => {
                (Category::Pool, vec![vec![size('c'), int("pooled_height"), int("pooled_width")]])
            }
            "PSROIPooling" => {
                (Category::Pool, vec![vec![int("output_dim"), int("pooled_height"), int("pooled_width")]])
            }
            "StatisticsPooling" => (Category::Pool, vec![vec![size('c') * one_or_two("include_stddev")]]),
            "ArgMax" => (Category::Reduction, vec![vec![one_or_two("out_max_val").into(), int("topk")]]),
            "PriorBox" => {
                let [least, most, ratios] = ["min_sizes", "max_sizes", "aspect_ratios"].map(|name| params.count(name));
                let values = |priors: i64| size('h') * size('w') * priors * 4;
                let image = ["image_width", "image_height"].map(|name| params.int(name));
                // MXNet's form has no row of variances.
                let shape = if self.layer.blobs == 1 && most == 0 && image == [UNSET; 2] {
                    vec![values(least - 1 + ratios)]
                } else {
                    vec![2.into(), values(least * ratios * one_or_two("flip") + least + most)]
                };
                (Category::Data, vec![shape])
            }
            "DetectionOutput" | "YoloDetectionOutput" | "Yolov3DetectionOutput" => {
                (Category::Data, vec![vec![found(), 6.into()]])
            }
            "Proposal" => (Category::Data, [4, 1].map(|width| vec![found(), 1.into(), Size::Fixed(width)]).into()),
            "Diag" => {
                let offset = params.int("diagonal");
                let shape = match self.forms.rank(0)? {
                    1 => vec![size('w') + offset.abs(); 2],
                    _ => vec![(size('h') + offset.min(0)).min(size('w') - offset.max(0))],
                };
                (Category::Data, vec![shape])
            }
            "Spectrogram" => {
                let length = params.int("n_fft");
                let padding = if params.int("center") == 1 { length / 2 * 2 } else { 0 };
                let frequencies = if params.flag("onesided") { length / 2 + 1 } else { length };
                let shape = [frequencies.into(), (size('w') + (padding - length)) / hop() + 1];
                (Category::Layer, vec![shape.into_iter().chain(complex_unless("power")).collect()])
            }
            "InverseSpectrogram" => {
                let length = params.int("n_fft");
                let samples = (size('h') - 1) * hop() + if params.flag("center") { length % 2 } else { length };
                (Category::Layer, vec![[samples].into_iter().chain(complex_unless("returns")).collect()])
            }
            _ => return None,
        };
        let outputs = shapes.into_iter().take(self.layer.outputs).map(|shape| Output::new(DType::Float32, shape));
        Some(Semantics::formula(category, outputs.collect::<Vec<_>>()))
    }
}
