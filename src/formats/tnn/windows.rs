//! Lowers TNN's convolutions, pooling and resampling.

use itertools::izip;

use super::lower::Planner;
use crate::formats::layer_list::{Params, shaped};
use crate::model::*;

fn window(params: &Params) -> Option<Window> {
    let [kernel, strides, dilations] = ["kernel", "stride", "dilation"].map(|name| params.ints(name).to_vec());
    let padding = match (params.member("pad_type")?, params.ints("pad")) {
        ("explicit", &[before, after]) if kernel.len() == 1 => Padding::Explicit(vec![(before, after)]),
        ("explicit", pads) => Padding::Explicit(pads.iter().map(|&pad| (pad, pad)).collect()),
        ("same" | "same_lower", _) => Padding::Same,
        _ => Padding::None,
    };
    let rounds_up = params.int("ceil_mode") == 1 && matches!(padding, Padding::Explicit(_));
    Some(Window {
        kernel,
        strides,
        dilations,
        padding,
        rounding: if rounds_up { Rounding::Ceil } else { Rounding::Floor },
    })
}

impl Planner<'_> {
    pub fn convolution(&mut self) -> Option<Semantics> {
        let (params, is_transposed) = (&self.layer.params, self.layer.name == "Deconvolution");
        let (groups, mut window) = (params.int("group"), window(params)?);
        let inputs = self
            .layer
            .stored_sizes("filter")
            .and_then(|sizes| if is_transposed { sizes.first().copied() } else { sizes.get(1)?.checked_mul(groups) });
        let reach = izip!(&window.kernel, &window.dilations).map(|(kernel, dilation)| dilation * (kernel - 1));
        let mut transposed = is_transposed.then(Transposed::default);
        match (params.member("pad_type")?, &mut transposed) {
            ("valid", Some(transposed)) => {
                transposed.output_padding =
                    reach.zip(&window.strides).map(|(reach, stride)| (stride - reach - 1).max(0)).collect();
            }
            ("full", Some(_)) => window.padding = Padding::Explicit(reach.map(|reach| (reach, reach)).collect()),
            ("full" | "same_lower", None) => return None,
            // This one shape rule leaves the dilation out.
            ("valid", None) if self.layer.name == "Convolution1D" => window.dilations.clear(),
            _ => {}
        }
        if matches!(window.padding, Padding::Explicit(_)) {
            window.rounding = Rounding::TowardZero;
        }
        let filter = Filter::Stated { inputs, outputs: params.int("output_channel") };
        Some(Conv { groups, transposed, ..Conv::new(self.input(0), filter, window) }.into())
    }

    pub fn pooling(&mut self) -> Option<Semantics> {
        let (params, input) = (&self.layer.params, self.input(0));
        let window = window(params)?;
        let is_padded = window.padding == Padding::Same || params.ints("pad").iter().any(|&pad| pad != 0);
        let same_rounds_down =
            self.layer.name != "Pooling" && window.padding == Padding::Same && params.int("ceil_mode") != 1;
        let extent = if params.flag("adaptive") {
            PoolExtent::Adaptive(Operand::Ints(params.ints("output_shape").to_vec()))
        } else if params.ints("kernel_index").iter().any(|&index| index != -1) {
            return None;
        } else if window.kernel.iter().all(|&size| size == 0) && !is_padded {
            PoolExtent::Global
        } else if window.kernel.contains(&0) || same_rounds_down {
            return Some(irregular_pooling(&input, &window, params.ints("pad"), same_rounds_down));
        } else {
            PoolExtent::Window(window)
        };
        Some(Pool { input, extent, channels: Channels::First }.into())
    }

    /// Sizes beat scales, and an input beats the parameter that it stands for. Only its last two values count.
    pub fn upsample(&mut self) -> Semantics {
        let layer = self.layer;
        let mut resize = Resize { input: self.input(0), axes: Some(vec![2, 3]), round: true, ..Resize::default() };
        let stated = layer.params.ints("output_shape");
        let mut last_two = |slot| {
            let (starts, ends) = (Operand::Ints(vec![-2]), Operand::Ints(vec![i64::MAX]));
            self.plan.push(Slice { input: Operand::Input(slot), starts, ends, ..Slice::default() })
        };
        match layer.blobs {
            4 if layer.is_given(3) => resize.sizes = last_two(3),
            _ if stated.iter().all(|&size| size > 0) => resize.sizes = Operand::Ints(stated.to_vec()),
            2 | 3 if layer.is_given(layer.blobs - 1) => resize.scales = last_two(layer.blobs - 1),
            _ => match ["scale_h", "scale_w"].map(|name| layer.params.float(name)) {
                [0.0, 0.0] if layer.blobs > 1 => {
                    resize.sizes = self.plan.push(Semantics::sizes([0, 1].map(Size::Fresh)))
                }
                scales => resize.scales = Operand::Floats(scales.to_vec()),
            },
        }
        resize.into()
    }
}

/// A kernel of 0 spans its whole axis.
fn irregular_pooling(input: &Operand, window: &Window, pads: &[i64], same_rounds_down: bool) -> Semantics {
    let sizes = izip!(2.., &window.kernel, &window.strides, pads).map(|(axis, &kernel, &stride, &pad)| {
        let size = Size::Dim(input.clone(), axis);
        let slack = if kernel == 0 { Size::from(0) } else { size.clone() - kernel };
        Part::One(match (&window.padding, window.rounding) {
            (Padding::Same, _) if same_rounds_down => size / stride,
            (Padding::Same, _) => size.ceil_div(stride),
            (Padding::None, _) => slack / stride + 1,
            (_, Rounding::Floor) => (slack + 2 * pad) / stride + 1,
            _ => (slack + 2 * pad).ceil_div(stride) + 1,
        })
    });
    shaped(Category::Pool, input, [Part::Span(input.clone(), 0, Some(2))].into_iter().chain(sizes))
}
