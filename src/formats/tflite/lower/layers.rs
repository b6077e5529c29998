//! Convolutions, pooling, resizing, matrix products and recurrent layers.

use super::*;

pub fn lower(node: &Node) -> Option<Lowering> {
    let options = node.options;
    let dtype = Type::from(node.dtype(0));
    Some(match node.op_type {
        "CONV_2D" => grouped_convolution(node),
        "DEPTHWISE_CONV_2D" => node.activated(convolution(node, FilterOrder::Depthwise)),
        "CONV_3D" => node.activated(convolution(node, FilterOrder::KernelInOut)),
        "TRANSPOSE_CONV" | "CONV_3D_TRANSPOSE" => {
            let order =
                if node.op_type == "TRANSPOSE_CONV" { FilterOrder::OutKernelIn } else { FilterOrder::KernelOutIn };
            let transposed = Some(Transposed { output_padding: Vec::new(), output_size: X });
            node.activated(Conv { input: Input(2), bias: Input(3), transposed, ..convolution(node, order) })
        }
        "AVERAGE_POOL_2D" | "MAX_POOL_2D" | "L2_POOL_2D" => {
            let window = Window { kernel: options.each(&["filter_height", "filter_width"]), ..window(options) };
            node.activated(Pool { input: X, extent: PoolExtent::Window(window), channels: Channels::Last })
        }
        "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" => {
            Semantics::from(Resize { input: X, axes: Some(vec![1, 2]), sizes: Input(1), ..Resize::default() }).into()
        }
        "FULLY_CONNECTED" => fully_connected(node),
        "BATCH_MATMUL" => {
            let transpose = [options.flag("adj_x"), options.flag("adj_y")];
            Semantics::MatMul { left: X, right: Input(1), transpose, dtype }.into()
        }
        "RNN" | "UNIDIRECTIONAL_SEQUENCE_RNN" => recurrent(node, [Size::Dim(Input(1), 0)], [1, 2]),
        "LSTM" if options.text("kernel_type") == "BASIC" => return None,
        "LSTM" | "UNIDIRECTIONAL_SEQUENCE_LSTM" => recurrent(node, [lstm_width(node, 8, 18)], (1..=8).chain([16])),
        "BIDIRECTIONAL_SEQUENCE_RNN" => {
            recurrent(node, [Size::Dim(Input(1), 0), Size::Dim(Input(5), 0)], [1, 2, 5, 6, 10, 11])
        }
        "BIDIRECTIONAL_SEQUENCE_LSTM" => {
            let matrices = (1..=8).chain(18..=25).chain([16, 33]).chain(40..=47);
            recurrent(node, [lstm_width(node, 8, 35), lstm_width(node, 25, 37)], matrices)
        }
        "SVDF" => recurrent(node, [Size::Dim(Input(1), 0) / options.int("rank")], [1, 2]),
        _ => return None,
    })
}

fn window(options: Options) -> Window {
    let skipped = usize::from(!options.has("stride_d"));
    let dilations = options.each(&["dilation_d_factor", "dilation_h_factor", "dilation_w_factor"][skipped..]);
    Window {
        strides: options.each(&["stride_d", "stride_h", "stride_w"][skipped..]),
        dilations: if options.has("dilation_h_factor") { dilations } else { Vec::new() },
        padding: if options.text("padding") == "SAME" { Padding::Same } else { Padding::None },
        ..Window::default()
    }
}

fn convolution(node: &Node, order: FilterOrder) -> Conv {
    let conv = Conv::new(X, Filter::Tensor(Input(1), order), window(node.options));
    Conv { bias: Input(2), channels: Channels::Last, dtype: node.dtype(0).into(), ..conv }
}

/// The op does not state its groups: there are as many as the filter's channels go into the input's.
fn grouped_convolution(node: &Node) -> Lowering {
    let (conv, activation) = (convolution(node, FilterOrder::OutKernelIn), activation(node.options));
    Lowering::late(move |forms| {
        let (input, filter) = (forms.first()?, forms.get(1)?);
        let sizes = input.size(-1).zip(filter.size(-1)).filter(|&(all, each)| each > 0 && all % each == 0);
        let groups = sizes.map(|(all, each)| all / each);
        let groups = groups.filter(|&groups| groups > 0 && filter.size(0).is_none_or(|outputs| outputs % groups == 0));
        Some(with_activation(Plan::default(), Conv { groups: groups.unwrap_or(1), ..conv.clone() }.into(), activation))
    })
}

/// Unless it keeps its axes, the op cuts its input into rows as long as the weights', wherever the axes fall.
fn fully_connected(node: &Node) -> Lowering {
    let (keeps_axes, dtype, activation) = (node.options.flag("keep_num_dims"), node.dtype(0), activation(node.options));
    Lowering::late(move |forms| {
        let (input, width) = (forms.first()?, forms.get(1)?.size(-1));
        let count =
            input.sizes.as_ref().and_then(|sizes| sizes.iter().try_fold(1i64, |all, &size| all.checked_mul(size?)));
        let cannot_be_cut = count.zip(width).is_some_and(|(count, width)| count.checked_rem(width) != Some(0));
        let mut plan = Plan::default();
        let left = match input.rank() {
            _ if keeps_axes || cannot_be_cut => X,
            Some(2) if input.size(-1) == width => X,
            Some(3..) if input.size(-1) == width => plan.push(Semantics::Flatten { input: X, first: 0, last: -2 }),
            _ => {
                let shape = match width {
                    Some(width) => Operand::Ints(vec![-1, width]),
                    None => plan.push(Semantics::sizes([Size::Fixed(-1), Size::Dim(Input(1), -1)])),
                };
                plan.push(Semantics::Reshape { input: X, shape, zero_copies: false })
            }
        };
        let product = Semantics::MatMul { left, right: Input(1), transpose: [false, true], dtype: dtype.into() };
        Some(with_activation(plan, product, activation))
    })
}

/// The size of an LSTM's output, from its recurrent weights or, where those are only a diagonal, its state.
fn lstm_width(node: &Node, weights: usize, state: usize) -> Size {
    Size::Dim(Input(if node.options.flag("diagonal_recurrent_tensors") { state } else { weights }), -1)
}

/// Each direction replaces the input's last axis with its own width. `matrices` are the slots of the weights.
fn recurrent<const N: usize>(node: &Node, widths: [Size; N], matrices: impl IntoIterator<Item = usize>) -> Lowering {
    let mut widths = widths.to_vec();
    if node.options.flag("merge_outputs") {
        widths = widths.into_iter().reduce(|sum, width| sum + width).into_iter().collect();
    }
    let output = |width: Size| Output::new(node.dtype(0), [Part::Span(X, 0, Some(-1)), width.into()]);
    let matrices = matrices.into_iter().filter(|&slot| node.op.input(slot).is_some()).map(Input);
    Plan::from(Semantics::formula(Category::Layer, widths.into_iter().map(output).collect::<Vec<_>>()))
        .with_work(Size::products(Size::Count(X) / dim(-1), matrices))
        .into()
}
