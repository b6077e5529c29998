//! Lowers ncnn's convolutions, pooling and resampling.

use itertools::izip;

use super::arrays::{self, spatial};
use super::lower::{INPUT, Planner, UNSET};
use crate::formats::layer_list::{shaped, unshaped};
use crate::model::*;

/// As a pad, these ask for whatever keeps the size, with the odd pixel after or before.
const SAME_PADS: [i64; 2] = [-233, -234];

impl Planner<'_> {
    fn spatial(&self, names: [&str; 3]) -> Vec<i64> {
        spatial(self.layer.name, &self.layer.params, names)
    }

    fn pads(&self) -> Vec<(i64, i64)> {
        let before = self.spatial(["pad_front", "pad_top", "pad_left"]);
        izip!(before, self.spatial(["pad_behind", "pad_bottom", "pad_right"])).collect()
    }

    fn window(&self, padding: Padding) -> Window {
        let kernel = arrays::kernel(self.layer.name, &self.layer.params);
        let strides = self.spatial(["stride_d", "stride_h", "stride_w"]);
        let is_pooling = self.layer.name.starts_with("Pooling");
        let dilations = if is_pooling { Vec::new() } else { self.spatial(["dilation_d", "dilation_h", "dilation_w"]) };
        Window { kernel, strides, dilations, padding, rounding: Rounding::TowardZero }
    }

    fn convolution_padding(&self) -> Padding {
        let pads = self.pads();
        if pads.iter().any(|&(before, after)| before > 0 || after > 0) {
            Padding::Explicit(pads)
        } else if SAME_PADS.iter().any(|&same| pads.iter().all(|&pair| pair == (same, same))) {
            Padding::Same
        } else {
            Padding::None
        }
    }

    /// The input with its channel axis. A blob of lower rank counts as one channel.
    fn with_channels(&mut self) -> Operand {
        let missing =
            self.forms.rank(0).map_or(0, |rank| (arrays::spatial_rank(self.layer.name) + 1).saturating_sub(rank));
        if missing == 0 {
            return INPUT;
        }
        self.plan.push(Semantics::unsqueeze(INPUT, Operand::Ints((0..missing as i64).collect())))
    }

    pub fn convolution(&mut self) -> Semantics {
        let (name, params) = (self.layer.name, &self.layer.params);
        let (inputs, outputs) = (arrays::input_size(name, params), params.int("num_output"));
        let mut window = self.window(self.convolution_padding());
        if name == "Convolution" && window.kernel == [1, 1] && self.forms.rank(0) == Some(1) && inputs != Some(1) {
            return Semantics::Dense { input: INPUT, axis: 0, inputs, outputs };
        }
        let transposed = name.starts_with("Deconvolution").then(|| {
            let stated = self.spatial(["output_d", "output_h", "output_w"]);
            let is_cut_to_size = window.padding == Padding::Same && stated.iter().all(|&size| size > 0);
            if window.padding == Padding::Same {
                window.padding = Padding::None;
            }
            Transposed {
                output_padding: self.spatial(["output_pad_behind", "output_pad_bottom", "output_pad_right"]),
                output_size: if is_cut_to_size { Operand::Ints(stated) } else { Operand::Absent },
            }
        });
        let filter = if params.flag("dynamic_weight") {
            window.kernel.clear();
            let order = if transposed.is_some() { FilterOrder::InOutKernel } else { FilterOrder::OutInKernel };
            Filter::Tensor(Operand::Input(1), order)
        } else {
            Filter::Stated { inputs, outputs }
        };
        let dtype = if params.int("int8_scale_term") > 100 { DType::Int8 } else { DType::Float32 }.into();
        let (groups, channels) = (params.int("group").max(1), Channels::Leading);
        Conv { groups, channels, transposed, dtype, ..Conv::new(self.with_channels(), filter, window) }.into()
    }

    pub fn pooling(&mut self) -> Option<Semantics> {
        let params = &self.layer.params;
        let input = self.with_channels();
        let pool = |input, extent| Semantics::from(Pool { input, extent, channels: Channels::Leading });
        if params.flag("global_pooling") {
            let pooled = self.plan.push(pool(input, PoolExtent::Global));
            return Some(Semantics::Flatten { input: pooled, first: 0, last: -1 });
        }
        if params.flag("adaptive_pooling") {
            let size = |(size, axis)| if size == UNSET { Size::Dim(input.clone(), axis) } else { Size::Fixed(size) };
            let sizes: Vec<_> = self.spatial(["out_d", "out_h", "out_w"]).into_iter().zip(1..).map(size).collect();
            return Some(pool(input, PoolExtent::Adaptive(self.plan.push(Semantics::sizes(sizes)))));
        }
        let window = match params.member("pad_mode")? {
            "full" => Window { rounding: Rounding::Ceil, ..self.window(Padding::Explicit(self.pads())) },
            "valid" => self.window(Padding::Explicit(self.pads())),
            _ => self.window(Padding::Same),
        };
        Some(pool(input, PoolExtent::Window(window)))
    }

    /// A vector becomes one flat channel per element, and a matrix is resized along its rows only.
    pub fn interp(&mut self) -> Semantics {
        let params = &self.layer.params;
        let rank = self.forms.rank(0);
        let input = match rank {
            Some(1) => self.plan.push(Semantics::unsqueeze(INPUT, Operand::Ints(vec![1, 2]))),
            Some(2 | 3) => INPUT,
            _ => return unshaped(Category::Pool, &INPUT),
        };
        let stated = ["output_height", "output_width"].map(|name| params.int(name));
        let sizes = match self.expression("size_expr").as_deref() {
            None => Some([Size::Fresh(0), Size::Fresh(1)]),
            Some([width]) => Some([self.size(0, 'h'), width.clone()]),
            Some([width, height]) => Some([height.clone(), width.clone()]),
            _ if params.flag("dynamic_target_size") => Some([self.size(1, 'h'), self.size(1, 'w')]),
            _ => (!stated.contains(&0)).then(|| stated.map(Size::Fixed)),
        };
        let first = usize::from(rank == Some(2));
        let scales = ["height_scale", "width_scale"].map(|name| params.float(name));
        let mut resize = Resize { input, axes: Some([-2, -1][first..].to_vec()), ..Resize::default() };
        match sizes {
            Some(sizes) => resize.sizes = self.plan.push(Semantics::sizes(&sizes[first..])),
            None => resize.scales = Operand::Floats(scales[first..].to_vec()),
        }
        resize.into()
    }

    /// Each position of the window becomes a column.
    pub fn unfold(&mut self) -> Semantics {
        let window = self.window(self.convolution_padding());
        let area: i64 = window.kernel.iter().product();
        let input = self.with_channels();
        let positions = self.plan.push(Pool { input, extent: PoolExtent::Window(window), channels: Channels::Leading });
        let dim = |axis| Size::Dim(positions.clone(), axis);
        shaped(Category::Data, &INPUT, [dim(0) * area, dim(1) * dim(2)])
    }
}
