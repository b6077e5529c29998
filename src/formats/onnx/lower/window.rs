//! Convolutions, pooling and resampling.

use super::*;
use Operand::Input;

pub fn lower(node: &Node) -> Lowered {
    let pooled = |shape: Vec<Part>| formula(Category::Pool, [Output::new(X, shape)]);
    Ok(match node.op_type() {
        "Conv" => conv(node, [1, 2], Type::Natural).into(),
        "DeformConv" => conv(node, [1, 3], Type::Natural).into(),
        "ConvInteger" => {
            Semantics::from(Conv { bias: Operand::Absent, ..convolution(node, [1, 1], DType::Int32.into()) }).into()
        }
        "QLinearConv" => conv(node, [3, 8], Input(7).into()).into(),
        "ConvTranspose" => transposed_conv(node).into(),
        "MaxPool" if node.has_extra_results() => {
            let (mut plan, values) = (pool(node)?, Operand::Step(0, 0));
            let indices =
                plan.push(Semantics::formula(Category::Pool, [Output::shaped_like(DType::Int64, values.clone())]));
            plan.with_outputs(vec![values, indices]).into()
        }
        "MaxPool" | "AveragePool" | "LpPool" => pool(node)?.into(),
        "GlobalAveragePool" | "GlobalMaxPool" | "GlobalLpPool" => global_pool(node).into(),
        "MaxUnpool" if node.has(2) => pooled(vec![Part::Values(Input(2))]),
        "MaxUnpool" => pooled(unpooled(node)?),
        "Resize" | "Upsample" => resize(node),
        "GridSample" => {
            let output = Output::new(X, [before(0, 2), Part::Span(Input(1), 1, Some(-1))]);
            Plan::from(same_batch(0, (dim(1, 0), "the grid's batch")))
                .then(Semantics::formula(Category::Pool, [output]))
                .into()
        }
        "AffineGrid" => {
            let mut plan = Plan::default();
            let image = plan.push(shaped_by(1));
            let shape = [dim(0, 0).into(), Part::Span(image, 2, None), dim(0, 1).into()];
            plan.then(Semantics::formula(Category::Pool, [Output::new(X, shape)])).into()
        }
        "RoiAlign" => {
            let [height, width] = ["output_height", "output_width"].map(|name| node.int(name).unwrap_or(1).into());
            pooled(vec![dim(1, 0).into(), dim(0, 1).into(), height, width])
        }
        "MaxRoiPool" => {
            let sizes = node.required_ints("pooled_shape")?.iter().map(|&size| size.into());
            pooled([dim(1, 0).into(), dim(0, 1).into()].into_iter().chain(sizes).collect())
        }
        "Col2Im" => {
            let mut plan = Plan::default();
            let block = plan.push(shaped_by(2));
            let shape = [dim(0, 0).into(), (dim(0, 1) / Size::Count(block)).into(), Part::Values(Input(1))];
            plan.then(Semantics::formula(Category::Data, [Output::new(X, shape)])).into()
        }
        _ => return Err(Unlowered::Unknown),
    })
}

pub fn lower_microsoft(node: &Node) -> Lowered {
    Ok(match node.op_type() {
        "FusedConv" | "NhwcConv" | "NhwcFusedConv" => conv(node, [1, 2], Type::Natural).into(),
        "QLinearConv" | "GridSample" => lower(node)?,
        "NhwcMaxPool" | "MaxpoolWithMask" | "QLinearAveragePool" => pool(node)?.into(),
        "QLinearGlobalAveragePool" => global_pool(node).into(),
        "CropAndResize" => {
            formula(Category::Pool, [Output::new(X, [dim(1, 0).into(), dim(0, 1).into(), Part::Values(Input(3))])])
        }
        _ => return Err(Unlowered::Unknown),
    })
}

/// onnxruntime's CPU layout, in which channels are padded to a multiple of the vector width of the machine.
pub fn lower_blocked(node: &Node) -> Lowered {
    let channels_last = node.flag("channels_last");
    let reordered = |shape: [Part; 3]| Semantics::formula(Category::Shape, [Output::new(X, shape)]);
    Ok(match node.op_type() {
        "ReorderInput" => Lowering::late(move |forms| {
            let (axis, spatial) = if channels_last { (-1, Part::Span(X, 1, Some(-1))) } else { (1, after(X, 1)) };
            let unpadded = forms.first()?.size(axis).filter(|channels| channels % 16 == 0);
            Some(reordered([dim(0, 0).into(), unpadded.map_or(Size::Fresh(0), Size::from).into(), spatial]).into())
        }),
        "ReorderOutput" => {
            let (batch, channels, spatial) = (dim(0, 0).into(), node.required("channels")?.into(), after(X, 1));
            reordered(if channels_last { [batch, spatial, channels] } else { [batch, channels, spatial] }).into()
        }
        "Upsample" => {
            let sizes = node.required_ints("scales")?.iter().zip(0..).map(|(&scale, axis)| dim(0, axis) * scale);
            formula(Category::Pool, [Output::new(X, sizes)])
        }
        // The filter is padded too, but not always as the input is.
        "Conv" => {
            let sizes = filter_sizes(node).unwrap_or_default();
            let [outputs, _, ref kernel @ ..] = sizes[..] else { return Err(Unlowered::Unknown) };
            let window = Window { kernel: kernel.to_vec(), ..window(node) };
            let groups = node.int("group").unwrap_or(1);
            Semantics::from(Conv { groups, ..Conv::new(X, Filter::Stated { inputs: None, outputs }, window) }).into()
        }
        _ => lower(node)?,
    })
}

/// A tensor whose shape is an input's values.
fn shaped_by(slot: usize) -> Semantics {
    Semantics::formula(Category::Data, [Output::new(X, [Part::Values(Input(slot))])])
}

fn filter_sizes(node: &Node) -> Option<Vec<i64>> {
    node.model[node.op.input(1)?].sizes()
}

fn channels(node: &Node) -> Channels {
    if node.flag("channels_last") || node.op_type().starts_with("Nhwc") { Channels::Last } else { Channels::First }
}

fn window(node: &Node) -> Window {
    let pads = node.ints("pads");
    let (befores, afters) = pads.split_at(pads.len() / 2);
    let padding = match node.text("auto_pad") {
        "SAME_UPPER" | "SAME_LOWER" => Padding::Same,
        mode if mode == "VALID" || pads.is_empty() => Padding::None,
        _ => Padding::Explicit(befores.iter().copied().zip(afters.iter().copied()).collect()),
    };
    let [kernel, strides, dilations] = ["kernel_shape", "strides", "dilations"].map(|name| node.ints(name).to_vec());
    Window { kernel, strides, dilations, padding, rounding: Rounding::Whole }
}

fn convolution(node: &Node, [filter, bias]: [usize; 2], dtype: Type) -> Conv {
    let order =
        if node.op_type().starts_with("NhwcConv") { FilterOrder::OutKernelIn } else { FilterOrder::OutInKernel };
    let plain = Conv::new(X, Filter::Tensor(Input(filter), order), window(node));
    Conv { bias: Input(bias), groups: node.int("group").unwrap_or(1), channels: channels(node), dtype, ..plain }
}

fn conv(node: &Node, slots: [usize; 2], dtype: Type) -> Semantics {
    convolution(node, slots, dtype).into()
}

fn transposed_conv(node: &Node) -> Semantics {
    let mut conv = convolution(node, [1, 2], Type::Natural);
    let output_padding = node.ints("output_padding").to_vec();
    let kernel = Some(conv.window.kernel.clone())
        .filter(|kernel| !kernel.is_empty())
        .or_else(|| Some(filter_sizes(node)?.get(2..)?.to_vec()));
    // "Same" only ever crops, so a kernel narrower than its stride gives less than the size times the stride.
    if let (Padding::Same, Some(kernel)) = (&conv.window.padding, kernel) {
        let crop = |(axis, &size): (usize, &i64)| {
            let entry = |list: &[i64], default| list.get(axis).copied().unwrap_or(default);
            let reach = size
                .saturating_sub(1)
                .saturating_mul(entry(&conv.window.dilations, 1))
                .saturating_add(entry(&output_padding, 0));
            (0, reach.saturating_add(1).saturating_sub(entry(&conv.window.strides, 1)).max(0))
        };
        conv.window.padding = Padding::Explicit(kernel.iter().enumerate().map(crop).collect());
    }
    let output_size = node.required_ints("output_shape").map(|sizes| Operand::Ints(sizes.to_vec())).unwrap_or_default();
    let filter = Filter::Tensor(Input(1), FilterOrder::InOutKernel);
    Conv { filter, transposed: Some(Transposed { output_padding, output_size }), ..conv }.into()
}

/// A plan of one step.
fn pool(node: &Node) -> Result<Plan, Unlowered> {
    node.required_ints("kernel_shape")?;
    let rounding = if node.flag("ceil_mode") { Rounding::CeilInside } else { Rounding::TowardZero };
    let window = Window { rounding, ..window(node) };
    if window.padding != Padding::Same || window.dilations.iter().all(|&dilation| dilation == 1) {
        return Ok(
            Semantics::from(Pool { input: X, extent: PoolExtent::Window(window), channels: channels(node) }).into()
        );
    }
    let spatial = (0..window.kernel.len().min(MAX_RANK) as u8).map(|axis| Size::Fresh(axis).into());
    Ok(disputed(
        Output::new(X, std::iter::once(before(0, 2)).chain(spatial)),
        "Runtimes disagree on the size of a dilated pool with automatic padding. ONNX Runtime pads as if there were no \
         dilation, and so gives a smaller result than the specification does.",
        "Replace auto_pad with explicit pads.",
    ))
}

/// An op whose size depends on which runtime runs it.
fn disputed(output: Output, message: &str, help: &str) -> Plan {
    let problems = vec![Problem::new(ProblemKind::VersionSkew, Severity::Warning, message, help)];
    Plan { problems, ..Semantics::formula(Category::Pool, [output]).into() }
}

fn global_pool(node: &Node) -> Semantics {
    Pool { input: X, extent: PoolExtent::Global, channels: channels(node) }.into()
}

fn unpooled(node: &Node) -> Result<Vec<Part>, Unlowered> {
    let kernel = node.required_ints("kernel_shape")?;
    let entry = |name, position: usize, default| node.ints(name).get(position).copied().unwrap_or(default);
    let size = |(axis, &size): (usize, &i64)| {
        let covered = (dim(0, axis as i64 + 2) - 1) * entry("strides", axis, 1) + size;
        (covered - entry("pads", axis, 0) - entry("pads", axis + kernel.len(), 0)).into()
    };
    Ok(std::iter::once(before(0, 2)).chain(kernel.iter().enumerate().map(size)).collect())
}

fn resize(node: &Node) -> Lowering {
    // Opset 11 put `roi` before the scales.
    let slot = if node.op.inputs.len() <= 2 { 1 } else { 2 };
    let aspect = match node.text("keep_aspect_ratio_policy") {
        "not_larger" => Aspect::NotLarger,
        "not_smaller" => Aspect::NotSmaller,
        _ => Aspect::Stretch,
    };
    let axes = Some(node.ints("axes").to_vec()).filter(|axes| !axes.is_empty());
    if aspect != Aspect::Stretch && node.has(3) && axes.iter().flatten().any(|&axis| axis < 0) {
        return Lowering::late(|forms| {
            Some(disputed(
                Output::new(X, (0..forms.first()?.rank()? as u8).map(Size::Fresh)),
                "Runtimes disagree on a Resize that keeps the aspect ratio along negative axes. ONNX Runtime leaves \
                 such axes unchanged.",
                "Count the axes from the front.",
            ))
        });
    }
    if node.vector_length(2) > Some(0) && node.vector_length(3) > Some(0) {
        let message = "Resize is given both scales and sizes. ONNX allows only one, and ONNX Runtime refuses the model: \
                       \"Either `sizes` or `scales` must be provided, but not both of them\".";
        let problem = Problem::new(ProblemKind::ResizeSize, Severity::Error, message, "Leave the scales input empty.");
        let plan = Plan::from(Semantics::from(Resize { input: X, axes, sizes: Input(3), aspect, ..Resize::default() }));
        return Plan { problems: vec![problem], ..plan }.into();
    }
    let scales = node.attribute_or_input("scales", slot);
    Semantics::from(Resize { input: X, axes, sizes: Input(3), scales, round: false, aspect }).into()
}
