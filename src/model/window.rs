//! Semantics of ops that slide a window over spatial axes.

use super::{Operand, Semantics, Type};

/// Where the channel axis is. The spatial axes are all others but the batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Channels {
    /// Batch, channels, spatial axes.
    #[default]
    First,
    /// Batch, spatial axes, channels.
    Last,
    /// Channels, spatial axes; no batch.
    Leading,
}

/// Each list has an entry per spatial axis, outermost first. Empty strides and dilations are all 1.
#[derive(Clone, Debug, Default)]
pub struct Window {
    /// May be empty where a filter tensor gives it.
    pub kernel: Vec<i64>,
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    pub padding: Padding,
    pub rounding: Rounding,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Padding {
    #[default]
    None,
    /// Before and after, per spatial axis.
    Explicit(Vec<(i64, i64)>),
    /// Whatever gives `ceil(size / stride)`, or `size * stride` when transposed.
    Same,
}

/// What happens to a last, partial window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    #[default]
    Floor,
    /// As `Floor`, but a window that overhangs the whole input by less than the stride still counts once.
    TowardZero,
    /// As `Floor`, and the op is refused unless one whole window fits.
    Whole,
    Ceil,
    /// As `Ceil`, but a window that would start in the end padding is dropped.
    CeilInside,
}

#[derive(Clone, Debug)]
pub enum Filter {
    Tensor(Operand, FilterOrder),
    /// The op's parameters state the channel counts, over all groups; the weights need not be there.
    Stated {
        inputs: Option<i64>,
        outputs: i64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterOrder {
    /// Outputs, inputs per group, kernel.
    OutInKernel,
    /// Inputs, outputs per group, kernel.
    InOutKernel,
    /// Outputs, kernel, inputs per group.
    OutKernelIn,
    /// Kernel, inputs per group, outputs.
    KernelInOut,
    /// Kernel, outputs per group, inputs.
    KernelOutIn,
    /// 1, kernel, outputs; every input channel is a group.
    Depthwise,
}

#[derive(Clone, Debug, Default)]
pub struct Transposed {
    pub output_padding: Vec<i64>,
    /// Overrides the computed sizes: either the spatial sizes or the whole shape.
    pub output_size: Operand,
}

#[derive(Clone, Debug)]
pub struct Conv {
    pub input: Operand,
    pub filter: Filter,
    /// Checked against the number of outputs.
    pub bias: Operand,
    pub groups: i64,
    pub window: Window,
    pub channels: Channels,
    pub transposed: Option<Transposed>,
    /// Where `Natural`, the input and a filter tensor must have the same type.
    pub dtype: Type,
}

impl Conv {
    /// A plain, ungrouped, channels-first convolution.
    pub fn new(input: Operand, filter: Filter, window: Window) -> Self {
        let (bias, channels, dtype) = Default::default();
        Self { input, filter, bias, groups: 1, window, channels, transposed: None, dtype }
    }
}

#[derive(Clone, Debug)]
pub struct Pool {
    pub input: Operand,
    pub extent: PoolExtent,
    pub channels: Channels,
}

#[derive(Clone, Debug)]
pub enum PoolExtent {
    Window(Window),
    /// Every spatial size becomes 1.
    Global,
    /// The spatial sizes become the operand's values.
    Adaptive(Operand),
}

impl From<Conv> for Semantics {
    fn from(conv: Conv) -> Self {
        Self::Conv(Box::new(conv))
    }
}

impl From<Pool> for Semantics {
    fn from(pool: Pool) -> Self {
        Self::Pool(Box::new(pool))
    }
}
