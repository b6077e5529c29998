//! Ops over spatial axes: convolution, pooling, resampling, padding, and the frames and spectra of sound.

use super::layers::layer_type;
use super::math::{complex_type, real_type};
use super::node::{Node, Rule, X, dim, with_size};
use crate::model::{
    Category, Channels, Conv, DType, Filter, FilterOrder, Operand, Output, PadOrder, Padding, Part, Pool, PoolExtent,
    Resize, Rounding, Semantics, Size, Transposed, Type, Window,
};

pub fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "conv2d"
        | "conv3d"
        | "depthwise_conv2d"
        | "conv2d_transpose"
        | "conv3d_transpose"
        | "depthwise_conv2d_transpose"
        | "deformable_conv"
        | "deformable_conv_v1"
        | "fused_conv2d"
        | "fused_conv3d"
        | "fused_conv2d_add_act"
        | "conv2d_fusion" => conv,
        "sparse_conv2d" => |n| {
            let filter = Filter::Stated { inputs: None, outputs: n.form(&n.input("OcNonZeros")?)?.size(0)? };
            n.give(Conv { dtype: layer_type(n), ..Conv::new(X, filter, window(n, vec![1, 1])?) })
        },
        "pool2d" | "pool3d" | "max_pool2d_with_index" | "max_pool3d_with_index" => pool,
        "unpool" | "unpool3d" => |n| {
            let shape = [Part::Span(X, 0, Some(2)), Part::Values(n.argument("output_size")?)];
            n.give_shaped(Category::Pool, Output::new(X, shape))
        },
        _ if name.trim_end_matches("_v2").ends_with("_interp") => interpolate,
        "grid_sampler" => |n| {
            let shape = [Part::Span(X, 0, Some(2)), Part::Span(n.input("Grid")?, 1, Some(-1))];
            n.give_shaped(Category::Pool, Output::new(X, shape))
        },
        "affine_grid" => |n| {
            let (theta, shape) = (n.input("Theta|input")?, n.argument("output_shape")?);
            let image = n.push(Semantics::formula(Category::Data, [Output::new(theta.clone(), [Part::Values(shape)])]));
            let (batch, coordinates) = (Size::Dim(theta.clone(), 0).into(), Size::Dim(theta.clone(), 1).into());
            n.give_shaped(Category::Data, Output::new(theta, [batch, Part::Span(image, 2, None), coordinates]))
        },
        "pad" => |n| pad(n, None),
        "pad2d" => |n| pad(n, Some(spatial_axes(n.channels(), 2))),
        // Unlike the others, this one lists the innermost axis first.
        "pad3d" => |n| pad(n, Some(spatial_axes(n.channels(), 3).into_iter().rev().collect())),
        "pixel_shuffle" => |n| {
            let factor = n.int("upscale_factor")?;
            rearrange(n, |channels| channels / factor / factor, |size| size * factor)
        },
        "pixel_unshuffle" => |n| {
            let factor = n.int("downscale_factor")?;
            rearrange(n, |channels| channels * factor * factor, |size| size / factor)
        },
        "unfold" | "im2sequence" => patches,
        "fold" => |n| {
            let (&[height, width], &[rows, columns]) = (n.ints("output_sizes"), n.ints("kernel_sizes")) else {
                return None;
            };
            n.give_shaped(
                Category::Data,
                Output::new(X, [dim(0), dim(1) / rows / columns, height.into(), width.into()]),
            )
        },
        "correlation" => correlation,
        "frame" => frame,
        "overlap_add" => |n| {
            let length = |frames: Size, frame: Size, hop: i64| Part::from((frames - 1) * hop + frame);
            let shape = match (n.int("axis"), n.int("hop_length")?) {
                (Some(0), hop) => [length(dim(0), dim(1), hop), Part::Span(X, 2, None)],
                (_, hop) => [Part::Span(X, 0, Some(-2)), length(dim(-1), dim(-2), hop)],
            };
            n.give_shaped(Category::Data, Output::new(X, shape))
        },
        "stft" => |n| {
            let length = Size::from(n.int("n_fft")?);
            let frames = (dim(-1) - length.clone()) / n.int("hop_length")? + 1;
            let bins = if n.flag("onesided") { length / 2 + 1 } else { length };
            n.give_shaped(Category::Arithmetic, Output::new(complex_type(n), [dim(0), bins, frames]))
        },
        "fft_c2c" | "fft_r2c" | "fft_c2r" => fourier,
        _ => return None,
    })
}

/// The order of axes that a convolution, a pool or an interpolation really works in.
fn image_order(n: &mut Node) -> Channels {
    let help = "Export the model with channels first (NCHW), and convert it again.";
    let is_last = n.channels() == Channels::Last && !n.lite_ignores("channels-last data format", help);
    if is_last { Channels::Last } else { Channels::First }
}

fn spatial_axes(channels: Channels, count: usize) -> Vec<i64> {
    (if channels == Channels::Last { 1.. } else { 2.. }).take(count).collect()
}

fn window(n: &Node, kernel: Vec<i64>) -> Option<Window> {
    let (strides, mut dilations, pads) = (n.ints("strides").to_vec(), n.ints("dilations").to_vec(), n.ints("paddings"));
    let padding = match n.text("padding_algorithm") {
        "VALID" => Padding::None,
        "SAME" => {
            dilations.clear();
            Padding::Same
        }
        _ if pads.len() == strides.len() => Padding::Explicit(pads.iter().map(|&pad| (pad, pad)).collect()),
        _ if pads.len() == 2 * strides.len() => {
            Padding::Explicit(pads.chunks(2).map(|pair| (pair[0], pair[1])).collect())
        }
        _ => return None,
    };
    let rounding = if n.flag("ceil_mode") { Rounding::Ceil } else { Rounding::TowardZero };
    Some(Window { kernel, strides, dilations, padding, rounding })
}

fn conv(n: &mut Node) -> Option<Operand> {
    let (filter, is_transposed) = (n.input("Filter")?, n.name.ends_with("_transpose"));
    let (window, channels) = (window(n, Vec::new())?, image_order(n));
    let transposed = is_transposed.then(|| {
        let given = n.argument("output_size").filter(|size| n.values(size).is_none_or(|sizes| !sizes.is_empty()));
        let same = (window.padding == Padding::Same)
            .then(|| n.push(same_transposed_sizes(channels, &filter, &window.strides)));
        Transposed {
            output_padding: n.ints("output_padding").to_vec(),
            output_size: given.or(same).unwrap_or_default(),
        }
    });
    let order = if is_transposed { FilterOrder::InOutKernel } else { FilterOrder::OutInKernel };
    let (mut input, groups) = (X, n.int("groups").unwrap_or(1));
    if channels != n.channels() {
        // Paddle Lite takes the height for the channels, and does not compare it with the filter.
        let taken = if is_transposed { Size::Dim(filter.clone(), 0) } else { Size::Dim(filter.clone(), 1) * groups };
        input = n.give_shaped(Category::Shape, Output::new(X, with_size(1, taken)))?;
    }
    n.give(Conv {
        input,
        filter: Filter::Tensor(filter, order),
        bias: n.input("Bias").unwrap_or_default(),
        groups,
        window,
        channels,
        transposed,
        dtype: layer_type(n),
    })
}

/// Paddle works out SAME padding as if the convolution were not transposed, so the result is not `size * stride`.
fn same_transposed_sizes(channels: Channels, filter: &Operand, strides: &[i64]) -> Semantics {
    let sizes = spatial_axes(channels, strides.len()).into_iter().zip(strides).zip(2..).map(
        |((axis, &stride), kernel_axis)| {
            let kernel = Size::Dim(filter.clone(), kernel_axis);
            let padding = ((dim(axis).ceil_div(stride) - 1) * stride + kernel.clone() - dim(axis)).max(0);
            (dim(axis) - 1) * stride + kernel - padding
        },
    );
    Semantics::sizes(sizes.collect::<Vec<_>>())
}

fn pool(n: &mut Node) -> Option<Operand> {
    let extent = if n.flag("global_pooling") {
        PoolExtent::Global
    } else {
        let kernel = n.argument("ksize|kernel_size")?;
        if n.flag("adaptive") {
            PoolExtent::Adaptive(kernel)
        } else {
            PoolExtent::Window(window(n, n.int_values(&kernel)?)?)
        }
    };
    let channels = image_order(n);
    let pooled = n.push(Pool { input: X, extent, channels });
    n.also_shaped("Mask", Output::shaped_like(DType::Int32, pooled.clone()));
    Some(pooled)
}

/// The size comes from the first of these that the op has: a list of sizes, a vector of sizes, a scale, attributes.
fn interpolate(n: &mut Node) -> Option<Operand> {
    let count = match n.name.split('_').next()? {
        "linear" => 1,
        "trilinear" => 3,
        "nearest" if n.name != "nearest_interp" || n.dialect.is_pir => {
            n.rank(&X).map_or(2, |rank| rank.saturating_sub(2))
        }
        _ => 2,
    };
    let mut resize = Resize { input: X, axes: Some(spatial_axes(image_order(n), count)), ..Resize::default() };
    let scale = n.floats("scale");
    if let Some(sizes) = n.argument("SizeTensor|OutSize") {
        resize.sizes = sizes;
    } else if let Some(scales) = n.input("Scale|scale_tensor") {
        let is_shared = n.form(&scales)?.sizes.as_ref()?.iter().all(|&size| size == Some(1));
        resize.scales = match n.values(&scales).as_deref() {
            Some([scale]) => Operand::Floats(vec![scale.as_f64(); count]),
            _ if is_shared => n.push(Semantics::Tile { input: scales, repeats: Operand::Ints(vec![count as i64]) }),
            _ => scales,
        };
    } else if scale.first().is_some_and(|&scale| scale > 0.0) {
        resize.scales = Operand::Floats(scale.iter().copied().cycle().take(count).collect());
    } else {
        let names = ["out_d", "out_h", "out_w"].into_iter().skip(3usize.checked_sub(count)?);
        resize.sizes = Operand::Ints(names.map(|name| n.int(name)).collect::<Option<_>>()?);
    }
    n.give(resize)
}

fn pad(n: &mut Node, axes: Option<Vec<i64>>) -> Option<Operand> {
    let amounts = n.argument("paddings")?;
    n.give(Semantics::Pad {
        input: X,
        amounts,
        order: PadOrder::Pairs,
        axes: axes.map(Operand::Ints).unwrap_or_default(),
    })
}

/// Moves elements between the channels and the two spatial axes.
fn rearrange(n: &mut Node, channels: impl Fn(Size) -> Size, size: impl Fn(Size) -> Size) -> Option<Operand> {
    let shape = match n.channels() {
        Channels::Last => [dim(0), size(dim(1)), size(dim(2)), channels(dim(3))],
        _ => [dim(0), channels(dim(1)), size(dim(2)), size(dim(3))],
    };
    n.give_shaped(Category::Shape, Output::new(X, shape))
}

fn patches(n: &mut Node) -> Option<Operand> {
    let (kernel, pads) = (n.ints("kernel_sizes|kernels"), n.ints("paddings"));
    let positions = |axis: usize| {
        let reach = (Size::from(*kernel.get(axis)?) - 1) * *n.ints("dilations").get(axis).unwrap_or(&1) + 1;
        let padded = dim(axis as i64 + 2) + *pads.get(axis)? + *pads.get(axis + 2)?;
        Some((padded - reach) / *n.ints("strides").get(axis)? + 1)
    };
    let (count, length) = (positions(0)? * positions(1)?, dim(1) * *kernel.first()? * *kernel.get(1)?);
    let shape = match n.name {
        "unfold" => vec![dim(0), length, count],
        _ if n.input("Y").is_some() => vec![Size::Fresh(0), length],
        _ => vec![dim(0) * count, length],
    };
    n.give_shaped(Category::Data, Output::new(X, shape))
}

/// One channel for each displacement between the two images.
fn correlation(n: &mut Node) -> Option<Operand> {
    let (image, reach, stride) = (n.input("Input1")?, n.int("max_displacement")?, n.int("stride1")?);
    let steps = Size::from(reach) / n.int("stride2")? * 2 + 1;
    let margin = ((Size::from(n.int("kernel_size")?) - 1) / 2 + reach - n.int("pad_size")?) * 2;
    let [height, width] = [2, 3].map(|axis| (Size::Dim(image.clone(), axis) - margin.clone()).ceil_div(stride));
    n.give_shaped(
        Category::Arithmetic,
        Output::new(image.clone(), [Size::Dim(image, 0), steps.clone() * steps, height, width]),
    )
}

fn frame(n: &mut Node) -> Option<Operand> {
    let (length, axis) = (n.int("frame_length")?, n.int("axis").unwrap_or(-1));
    let frames = Part::from((dim(axis) - length) / n.int("hop_length")? + 1);
    let shape = match axis {
        0 => [frames, length.into(), Part::Span(X, 1, None)],
        _ => [Part::Span(X, 0, Some(-1)), length.into(), frames],
    };
    n.give_shaped(Category::Data, Output::new(X, shape))
}

fn fourier(n: &mut Node) -> Option<Operand> {
    let axis = *n.ints("axes").last()?;
    let (dtype, size): (Type, _) = match n.name {
        "fft_c2r" => {
            (real_type(n), n.int("last_dim_size").filter(|&size| size > 0).map_or((dim(axis) - 1) * 2, Size::from))
        }
        "fft_r2c" if n.flag("onesided") => (complex_type(n).into(), dim(axis) / 2 + 1),
        _ => (complex_type(n).into(), dim(axis)),
    };
    n.give_shaped(Category::Arithmetic, Output::new(dtype, with_size(axis, size)))
}
