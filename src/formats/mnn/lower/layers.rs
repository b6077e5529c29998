//! Convolutions, pooling, matrix products and recurrent layers.

use super::*;

pub fn lower(node: &Node) -> Option<Lowering> {
    let options = node.options;
    Some(match node.op_type {
        "Convolution"
        | "ConvolutionDepthwise"
        | "ConvInt8"
        | "DepthwiseConvInt8"
        | "Dilation2D"
        | "Deconvolution"
        | "DeconvolutionDepthwise"
        | "TfQuantizedConv2D"
        | "QuantizedDepthwiseConv2D" => convolution(node),
        "Convolution3D" | "ConvTranspose3D" => {
            let filter = Filter::Stated { inputs: None, outputs: options.int("outputCount") };
            let output_padding = options.ints("outPads").to_vec();
            let transposed =
                (node.op_type == "ConvTranspose3D").then(|| Transposed { output_padding, ..Transposed::default() });
            let conv = Conv::new(X, filter, listed_window(options, "padMode"));
            Semantics::from(Conv { groups: options.int("group"), transposed, ..conv }).into()
        }
        "Pooling" | "PoolInt8" | "QuantizedAvgPool" | "QuantizedMaxPool" => {
            let rounding = if options.flag("ceilModel") && options.text("padType") == "CAFFE" {
                Rounding::Ceil
            } else {
                Rounding::Floor
            };
            pool(node, Window { rounding, ..planar_window(options, "padType") })
        }
        "Pooling3D" => pool(node, listed_window(options, "padType")),
        "Im2Col" => {
            let window = planar_window(options, "padMode");
            by_input(move |form| {
                let area = Size::from(window.kernel[0]) * window.kernel[1];
                let (positions, rows) = (Operand::Step(0, 0), dim(image_axes(form).0));
                let columns = Size::Count(positions) / rows.clone();
                let slide = Pool { input: X, extent: PoolExtent::Window(window.clone()), channels: channels(form) };
                let matrix = Semantics::formula(Category::Data, [Output::new(X, [rows * area, columns])]);
                Some(Plan::from(Semantics::from(slide)).then(matrix))
            })
        }
        "Col2Im" => {
            let area = Size::from(options.int("kernelX")) * options.int("kernelY");
            let [height, width] = [0, 1].map(|at| Size::Value(node.input(1), at));
            let sizes = [Size::Count(X) / (dim(-2) * dim(-1)), dim(-2) / area, height, width];
            formula(Category::Data, [Output::new(X, sizes)]).into()
        }
        "MatMul" => matmul([options.flag("transposeA"), options.flag("transposeB")]),
        "BatchMatMul" => matmul([options.flag("adjX"), options.flag("adjY")]),
        "InnerProduct" => {
            let outputs = options.int("outputCount");
            by_input(move |form| {
                let mut plan = Plan::default();
                let product = plan.push(Semantics::Dense { input: X, axis: 1, inputs: None, outputs });
                Some(plan.then(Semantics::unsqueeze(product, Operand::Ints((2..form.rank()? as i64).collect()))))
            })
        }
        // Caffe's kind.
        "LSTM" if node.outputs == 1 => {
            formula(Category::Layer, [Output::new(X, [dim(0), dim(1), 1.into(), options.int("outputCount").into()])])
                .with_work(Size::recurrence(&X, 4, options.int("outputCount")))
                .into()
        }
        "LSTM" | "RNN" => recurrent(Size::Dim(node.input(1), 0), options.int("outputCount"), true)
            .with_work(Size::products(dim(0) * dim(1), [node.input(1), node.input(2)]))
            .into(),
        "RNNSequenceGRU" => {
            let directions = 1 + i64::from(options.flag("isBidirectionalRNN"));
            recurrent(directions.into(), options.int("numUnits"), options.flag("keepAllOutputs"))
                .with_work(Size::recurrence(&X, 3 * directions, options.int("numUnits")))
                .into()
        }
        "LSTMBlockCell" => formula(Category::Layer, vec![Output::like(node.input(1)); node.outputs])
            .with_work(Size::products(dim(0), [node.input(3)]))
            .into(),
        _ => return None,
    })
}

/// The window of an op that has fields for X and Y.
fn planar_window(options: Options, mode: &str) -> Window {
    let is_pool = mode == "padType";
    let pads = match (options.text(mode), options.ints("pads")) {
        ("VALID", _) if !is_pool => [(0, 0); 2],
        (_, &[top, left, bottom, right, ..]) => [(top, bottom), (left, right)],
        (_, &[before, after]) => [(before, after), (0, 0)],
        _ => ["padY", "padX"].map(|name| (options.int(name), options.int(name))),
    };
    Window {
        kernel: options.each(&["kernelY", "kernelX"]),
        strides: options.each(&["strideY", "strideX"]),
        dilations: if is_pool { vec![1; 2] } else { options.each(&["dilateY", "dilateX"]) },
        padding: if options.text(mode) == "SAME" { Padding::Same } else { Padding::Explicit(pads.into()) },
        rounding: Rounding::Floor,
    }
}

/// The window of an op that has a list per property.
fn listed_window(options: Options, mode: &str) -> Window {
    let [kernel, strides, dilations] = ["kernels", "strides", "dilates"].map(|name| options.ints(name).to_vec());
    let pads = options.ints("pads");
    let ends = if mode == "padMode" && pads.len() == 6 { &pads[3..] } else { pads };
    let padding = match options.text(mode) {
        "SAME" => Padding::Same,
        "CAFFE" if !pads.is_empty() => {
            Padding::Explicit(pads.iter().copied().zip(ends.iter().copied()).take(kernel.len()).collect())
        }
        _ => Padding::None,
    };
    Window { kernel, strides, dilations, padding, rounding: Rounding::Floor }
}

/// A tensor of lower rank has no width, and perhaps no height.
fn fit_rank(mut window: Window, form: &Form) -> Window {
    let axes = form.rank().map_or(usize::MAX, |rank| rank.saturating_sub(2));
    for list in [&mut window.kernel, &mut window.strides, &mut window.dilations] {
        list.truncate(axes);
    }
    if let Padding::Explicit(pads) = &mut window.padding {
        pads.truncate(axes);
    }
    window
}

fn convolution(node: &Node) -> Lowering {
    let options = node.options;
    let stated = Projection { inputs: None, outputs: options.int("outputCount"), groups: 1 };
    let Projection { inputs, outputs, groups } = node.native.projections.first().copied().unwrap_or(stated);
    let takes_shape = options.flag("hasOutputShape");
    let has_filter_input = node.native.inputs > 1 + usize::from(takes_shape);
    let shape_slot = node.native.inputs.saturating_sub(1);
    let output_padding: Vec<_> = options.ints("outPads").iter().copied().take(2).collect();
    let is_transposed = node.op_type.starts_with("Deconvolution");

    let mut window = planar_window(options, "padMode");
    if options.text("padMode") == "CAFFE" && !options.has("pads") {
        window.rounding = Rounding::TowardZero;
    }
    let filter = if has_filter_input && outputs == 0 && !is_transposed {
        window.kernel.clear();
        Filter::Tensor(Operand::Input(1), FilterOrder::OutInKernel)
    } else {
        Filter::Stated { inputs: inputs.filter(|_| !has_filter_input), outputs }
    };
    let conv = Conv { groups, dtype: X.into(), ..Conv::new(X, filter, window) };
    Lowering::late(move |forms| {
        let form = forms.first()?;
        let mut plan = Plan::default();
        if form.rank() == Some(2) {
            return Some(plan.then(Semantics::Dense { input: X, axis: 1, inputs, outputs }));
        }
        let mut output_size = Operand::Absent;
        // The shape is in NHWC order, and a height or width of 0 leaves both to be computed.
        let listed = forms.get(shape_slot)?.ints.iter().flatten();
        if takes_shape && listed.skip(1).take(2).all(|&size| size > 0) {
            output_size = plan.push(Semantics::sizes([1, 2].map(|at| Size::Value(Operand::Input(shape_slot), at))));
        }
        let output_padding = if conv.window.padding == Padding::Same { Vec::new() } else { output_padding.clone() };
        let transposed = is_transposed.then_some(Transposed { output_padding, output_size });
        Some(plan.then(Conv {
            window: fit_rank(conv.window.clone(), form),
            channels: channels(form),
            transposed,
            ..conv.clone()
        }))
    })
}

fn pool(node: &Node, window: Window) -> Lowering {
    let (is_global, has_indices) = (node.options.flag("isGlobal"), node.outputs > 1);
    let is_planar = node.op_type != "Pooling3D";
    by_input(move |form| {
        if is_planar && form.rank() > Some(4) {
            return None;
        }
        let mut window = fit_rank(window.clone(), form);
        // A kernel larger than the padded input shrinks to it.
        if let Padding::Explicit(pads) = &window.padding {
            for (axis, (kernel, (before, after))) in (image_axes(form).1..).zip(window.kernel.iter_mut().zip(pads)) {
                *kernel = form.size(axis).map_or(*kernel, |size| size.saturating_add(before + after).min(*kernel));
            }
        }
        let extent = if is_global { PoolExtent::Global } else { PoolExtent::Window(window) };
        let mut plan = Plan::default();
        let pooled = plan.push(Pool { input: X, extent, channels: channels(form) });
        if has_indices {
            let indices =
                plan.push(Semantics::formula(Category::Pool, [Output::shaped_like(DType::Int32, pooled.clone())]));
            plan.outputs = vec![pooled, indices];
        }
        Some(plan)
    })
}

fn matmul(transpose: [bool; 2]) -> Lowering {
    Lowering::late(move |forms| {
        let is_vector = [forms.first()?, forms.get(1)?].map(|form| form.rank() == Some(1));
        let transpose = [0, 1].map(|side| transpose[side] && !is_vector[side]);
        Some(Semantics::MatMul { left: X, right: Operand::Input(1), transpose, dtype: X.into() }.into())
    })
}

/// The input is time, batch, features. The results are every step if `all_steps`, then the last states.
fn recurrent(directions: Size, hidden: i64, all_steps: bool) -> Plan {
    let state = [directions, dim(1), hidden.into()];
    let steps = all_steps.then(|| Output::new(X, std::iter::once(dim(0)).chain(state.clone())));
    let last = Output::new(X, state);
    formula(Category::Layer, steps.into_iter().chain([last.clone(), last]).collect::<Vec<_>>())
}
