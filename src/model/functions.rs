//! What elementwise ops and reductions compute, and how their operands and axes are read.

/// Named where values are followed through it or a check looks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Identity,
    Cast,
    Neg,
    Abs,
    Sign,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Square,
    Reciprocal,
    Not,
    Exp,
    Relu,
    Sigmoid,
    Clip,
    /// Any other activation.
    Activation,
    /// Batch, instance, group or response normalisation, or a per-channel scale.
    Normalize,
    /// Quantises or dequantises.
    Quantize,
    Other,
}

impl Unary {
    /// The functions that several formats spell alike, in lower case.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sign" => Self::Sign,
            "floor" => Self::Floor,
            "ceil" => Self::Ceil,
            "round" => Self::Round,
            "sqrt" => Self::Sqrt,
            "square" => Self::Square,
            "reciprocal" => Self::Reciprocal,
            "exp" => Self::Exp,
            "relu" => Self::Relu,
            "sigmoid" => Self::Sigmoid,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Truncates integers.
    Div,
    FloorDiv,
    /// With the sign of the divisor.
    Mod,
    /// With the sign of the dividend.
    Remainder,
    /// The exponent may have another type.
    Pow,
    Min,
    Max,
    SquaredDifference,
    // Comparisons naturally give bool.
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Xor,
    /// Condition, value where true, value where false.
    Select,
    /// Input, slope.
    Prelu,
    /// Any other function whose operands share a type.
    Other,
}

/// How operands of different shapes meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Broadcast {
    pub align: Align,
    pub stretch: Stretch,
    /// The runtime takes operands of different types. Otherwise that is a fault.
    pub mixed_types: bool,
}

impl Broadcast {
    pub const NUMPY: Self = Self { align: Align::Last, stretch: Stretch::Any, mixed_types: false };
}

/// Where an operand of lower rank is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    /// Last axes together.
    Last,
    /// Its first axis at this one. Trailing axes of size 1 may overhang.
    At(i64),
    /// First axes together, except that a vector which does not match the first axis goes to the last.
    First,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stretch {
    /// Any operand's size 1 stretches.
    Any,
    /// The result has the first operand's shape; only the others stretch.
    OntoFirst,
    /// The result has the first operand's shape, and the others must have as many elements.
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
    Prod,
    Any,
    All,
    L1,
    L2,
    SumSquare,
    LogSum,
    LogSumExp,
    /// Naturally gives int64.
    ArgMax,
    ArgMin,
    Other,
}

/// What absent or empty axes mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmptyAxes {
    All,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisFunction {
    /// Softmax or log-softmax.
    Softmax,
    Hardmax,
    /// Subtracts the mean, as layer normalisation does.
    Normalize,
    /// Divides by a norm, as RMS and Lp normalisation do.
    Scale,
    /// Running sums and products, and sorting.
    Cumulative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisSpan {
    Listed,
    /// The listed axis and all after it, together.
    ToEnd,
}
