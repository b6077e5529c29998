//! What ops mean, whatever their format. Where runtimes differ, the difference is a field.
//!
//! Axes are kept as the file writes them, and negative ones count from the end. Each step has one result unless its
//! description says otherwise. Fields that are rarely set have a constructor that leaves them at their defaults.

use super::{
    AxisFunction, AxisSpan, Binary, Broadcast, Conv, DType, EmptyAxes, GraphId, Operand, Output, Pool, Reduction, Size,
    Type, Unary,
};

#[derive(Clone, Debug)]
pub enum Semantics {
    /// A function of each element: activations, casts, copies, quantisation. The shape is the input's.
    Map {
        input: Operand,
        function: Unary,
        dtype: Type,
    },
    /// Every result is the input itself.
    Copies {
        input: Operand,
    },
    /// A function of elements at the same position in any number of operands.
    Elementwise {
        function: Binary,
        operands: Vec<Operand>,
        broadcast: Broadcast,
        dtype: Type,
    },
    /// Broadcasts the input against the values of `shape`, in which -1 keeps the input's size.
    Expand {
        input: Operand,
        shape: Operand,
    },

    /// NumPy's matmul, after swapping the last two axes of either operand.
    MatMul {
        left: Operand,
        right: Operand,
        transpose: [bool; 2],
        dtype: Type,
    },
    /// A fully connected layer given by its sizes: the axes from `axis` on become one of size `outputs`.
    Dense {
        input: Operand,
        axis: i64,
        inputs: Option<i64>,
        outputs: i64,
    },
    Einsum {
        equation: String,
        operands: Vec<Operand>,
    },
    Conv(Box<Conv>),
    Pool(Box<Pool>),
    Resize(Box<Resize>),

    /// Collapses the axes listed in `axes`, a scalar or a vector.
    Reduce {
        input: Operand,
        function: Reduction,
        axes: Operand,
        keep_dims: bool,
        empty: EmptyAxes,
        dtype: Type,
    },
    /// Works along axes and keeps the shape.
    Along {
        input: Operand,
        function: AxisFunction,
        axes: Operand,
        span: AxisSpan,
    },
    /// Results: the values, then their indices.
    TopK {
        input: Operand,
        k: Operand,
        axis: i64,
        index_type: DType,
    },

    /// In `shape`, -1 takes what is left over, and 0 copies the input's size at that position if `zero_copies`.
    Reshape {
        input: Operand,
        shape: Operand,
        zero_copies: bool,
    },
    /// Merges the axes `first..=last` into one.
    Flatten {
        input: Operand,
        first: i64,
        last: i64,
    },
    /// Makes a matrix: the axes before `axis` become its rows, and the rest its columns.
    Matrix {
        input: Operand,
        axis: i64,
    },
    /// Absent or empty `axes` drop every axis of size 1. If `lenient`, a listed axis of another size just stays.
    Squeeze {
        input: Operand,
        axes: Operand,
        lenient: bool,
    },
    /// `axes` are positions in the result or, if `one_by_one`, in the tensor as each earlier insertion left it.
    Unsqueeze {
        input: Operand,
        axes: Operand,
        one_by_one: bool,
    },
    /// An absent `order` reverses the axes.
    Transpose {
        input: Operand,
        order: Operand,
    },
    /// With `new_axis` the inputs are stacked.
    Concat {
        inputs: Vec<Operand>,
        axis: Operand,
        new_axis: bool,
    },
    /// Gives `count` results. One entry of `sizes` may be -1 for the rest. With `sizes` absent the parts have
    /// `ceil(size / count)` each, and the last what is left. With `drop_axis` the parts have size 1 and lose the axis.
    Split {
        input: Operand,
        axis: Operand,
        sizes: Operand,
        count: usize,
        drop_axis: bool,
    },
    Slice(Box<Slice>),
    /// Takes `indices` along `axis`. The first `batch_dims` axes of both are shared.
    Gather {
        input: Operand,
        indices: Operand,
        axis: Operand,
        batch_dims: i64,
    },
    /// The last axis of `indices` addresses the input's axes after the first `batch_dims`.
    GatherNd {
        input: Operand,
        indices: Operand,
        batch_dims: i64,
    },
    /// `amounts` may be negative. Absent `axes` mean all, in order.
    Pad {
        input: Operand,
        amounts: Operand,
        order: PadOrder,
        axes: Operand,
    },
    /// The shorter of the shape and `repeats` is padded with leading 1s.
    Tile {
        input: Operand,
        repeats: Operand,
    },

    /// The input's sizes from `start` up to `end`, as a Python slice has them.
    ShapeOf {
        input: Operand,
        start: i64,
        end: Option<i64>,
        dtype: DType,
    },
    /// A vector of computed sizes or, if `scalar`, the only one. Feeds a `Reshape`, or gives a rank or a count.
    Sizes {
        sizes: Vec<Size>,
        scalar: bool,
        dtype: DType,
    },
    /// A tensor whose shape is the values of `shape`, filled with `value` (absent where that is unknown or random).
    Fill {
        shape: Operand,
        value: Operand,
        dtype: Type,
    },
    Range {
        start: Operand,
        end: Operand,
        step: Operand,
        dtype: Type,
    },

    /// Any other op, by its results' shapes. One result per entry.
    Formula {
        category: Category,
        outputs: Vec<Output>,
    },
    /// Has no result, and fails unless the two sizes are equal. Each comes with a phrase: "the input's channels".
    Require {
        clash: Clash,
        sizes: Box<[(Size, &'static str); 2]>,
    },

    /// Runs one of two graphs, whose outputs are the results. With no `otherwise` they exist only if `then` ran.
    If {
        condition: Operand,
        then: Call,
        otherwise: Option<Call>,
    },
    /// Runs a graph once.
    Call(Call),
    /// The body takes the iteration number, a condition and the carried values, and gives a condition, the carried
    /// values and per-step values. Results: the carried values, then each per-step value stacked on a new first axis.
    Loop {
        trip_count: Operand,
        condition: Operand,
        carried: Vec<Operand>,
        body: GraphId,
    },
    /// The body takes and gives the carried values, which are the results. `test` takes them too.
    While {
        carried: Vec<Operand>,
        body: GraphId,
        test: Option<GraphId>,
    },
    /// The body takes the state and a slice of each scanned operand along its axis, and gives the state and per-step
    /// values. Results: the state, then each per-step value stacked on its entry in `output_axes` (0 if it has none).
    Scan {
        state: Vec<Operand>,
        scanned: Vec<(Operand, i64)>,
        output_axes: Vec<i64>,
        body: GraphId,
    },
    /// Whichever of `choices` the integer `selector` picks.
    Either {
        selector: Operand,
        choices: Vec<Operand>,
    },
    Sequence(Box<SequenceOp>),
}

impl Semantics {
    pub fn map(input: Operand, function: Unary) -> Self {
        Self::Map { input, function, dtype: Type::Natural }
    }

    pub fn cast(input: Operand, dtype: impl Into<Type>) -> Self {
        Self::Map { input, function: Unary::Cast, dtype: dtype.into() }
    }

    /// With NumPy's broadcasting.
    pub fn elementwise(function: Binary, operands: impl Into<Vec<Operand>>) -> Self {
        Self::Elementwise { function, operands: operands.into(), broadcast: Broadcast::NUMPY, dtype: Type::Natural }
    }

    pub fn matmul(left: Operand, right: Operand) -> Self {
        Self::MatMul { left, right, transpose: [false; 2], dtype: Type::Natural }
    }

    /// Where no axes mean all.
    pub fn reduce(input: Operand, function: Reduction, axes: Operand, keep_dims: bool) -> Self {
        Self::Reduce { input, function, axes, keep_dims, empty: EmptyAxes::All, dtype: Type::Natural }
    }

    pub fn along(input: Operand, function: AxisFunction, axis: i64) -> Self {
        Self::Along { input, function, axes: Operand::Int(axis), span: AxisSpan::Listed }
    }

    /// Where 0 copies a size.
    pub fn reshape(input: Operand, shape: Operand) -> Self {
        Self::Reshape { input, shape, zero_copies: true }
    }

    pub fn squeeze(input: Operand, axes: Operand) -> Self {
        Self::Squeeze { input, axes, lenient: false }
    }

    pub fn unsqueeze(input: Operand, axes: Operand) -> Self {
        Self::Unsqueeze { input, axes, one_by_one: false }
    }

    pub fn concat(inputs: Vec<Operand>, axis: i64) -> Self {
        Self::Concat { inputs, axis: Operand::Int(axis), new_axis: false }
    }

    pub fn sizes(sizes: impl Into<Vec<Size>>) -> Self {
        Self::Sizes { sizes: sizes.into(), scalar: false, dtype: DType::Int64 }
    }

    pub fn formula(category: Category, outputs: impl Into<Vec<Output>>) -> Self {
        Self::Formula { category, outputs: outputs.into() }
    }

    pub fn require(clash: Clash, left: (Size, &'static str), right: (Size, &'static str)) -> Self {
        Self::Require { clash, sizes: Box::new([left, right]) }
    }

    pub fn category(&self) -> Category {
        match self {
            Self::Map { function, .. } => match function {
                Unary::Activation | Unary::Relu | Unary::Sigmoid | Unary::Clip => Category::Activation,
                Unary::Normalize => Category::Normalization,
                Unary::Quantize => Category::Quantization,
                Unary::Identity | Unary::Cast => Category::Shape,
                _ => Category::Arithmetic,
            },
            Self::Elementwise { function: Binary::Prelu, .. } => Category::Activation,
            Self::Elementwise { .. } => Category::Arithmetic,
            Self::MatMul { .. } | Self::Dense { .. } | Self::Einsum { .. } | Self::Conv(_) => Category::Layer,
            Self::Pool(_) | Self::Resize(_) => Category::Pool,
            Self::Along { function: AxisFunction::Softmax | AxisFunction::Hardmax, .. } => Category::Activation,
            Self::Along { function: AxisFunction::Normalize | AxisFunction::Scale, .. } => Category::Normalization,
            Self::Reduce { .. } | Self::Along { .. } | Self::TopK { .. } => Category::Reduction,
            Self::Copies { .. }
            | Self::Reshape { .. }
            | Self::Flatten { .. }
            | Self::Matrix { .. }
            | Self::Squeeze { .. }
            | Self::Unsqueeze { .. }
            | Self::Transpose { .. }
            | Self::ShapeOf { .. }
            | Self::Sizes { .. }
            | Self::Require { .. } => Category::Shape,
            Self::Expand { .. }
            | Self::Concat { .. }
            | Self::Split { .. }
            | Self::Slice(_)
            | Self::Gather { .. }
            | Self::GatherNd { .. }
            | Self::Pad { .. }
            | Self::Tile { .. }
            | Self::Fill { .. }
            | Self::Range { .. }
            | Self::Sequence(_) => Category::Data,
            Self::If { .. }
            | Self::Call(_)
            | Self::Loop { .. }
            | Self::While { .. }
            | Self::Scan { .. }
            | Self::Either { .. } => Category::Control,
            Self::Formula { category, .. } => *category,
        }
    }
}

/// The family of an op. An op of several steps belongs to the earliest family, in this order, that one of them has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Category {
    Control,
    /// Convolutions, matrix products, attention, recurrent layers.
    Layer,
    Normalization,
    /// Pooling and resampling.
    Pool,
    Reduction,
    Arithmetic,
    Activation,
    Quantization,
    /// Selects, joins or creates elements.
    Data,
    /// Keeps the elements and changes their arrangement or type.
    Shape,
    Other,
}

/// Which sizes must agree, and so which rule reports that they do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clash {
    Broadcast,
    MatMul,
    Reshape,
    Concat,
    Conv,
    Resize,
    Dtype,
    /// An axis, an index or a rank that the op cannot take.
    Operand,
}

/// A condition on the element types of an op's inputs, which are given by position.
#[derive(Clone, Copy, Debug)]
pub enum TypeRule {
    Same(&'static [usize]),
    Among(usize, &'static [DType]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadOrder {
    /// Every axis's amount before, then every axis's amount after.
    BeforesThenAfters,
    /// Before and after for the first axis, then for the second, and so on.
    Pairs,
}

/// `sizes` wins over `scales`, unless it is absent or empty. Either must have one element per axis resized.
#[derive(Clone, Debug, Default)]
pub struct Resize {
    pub input: Operand,
    /// None means every axis.
    pub axes: Option<Vec<i64>>,
    pub sizes: Operand,
    /// Multiplied in float32.
    pub scales: Operand,
    /// Scaled sizes go to the nearest integer, not down.
    pub round: bool,
    pub aspect: Aspect,
}

/// Whether `sizes` are exact, or a box to fit while keeping the aspect ratio.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aspect {
    #[default]
    Stretch,
    NotLarger,
    NotSmaller,
}

/// Python's slicing, clamping included. Absent `axes` are the first ones, and absent `steps` are 1.
#[derive(Clone, Debug, Default)]
pub struct Slice {
    pub input: Operand,
    pub starts: Operand,
    pub ends: Operand,
    pub axes: Operand,
    pub steps: Operand,
    /// `ends` holds lengths, with -1 for the rest of the axis. These are not clamped.
    pub ends_are_lengths: bool,
    pub masks: SliceMasks,
}

/// TensorFlow's strided-slice masks. Bit `i` applies to entry `i` of the bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SliceMasks {
    /// Ignore the start.
    pub begin: i64,
    /// Ignore the end.
    pub end: i64,
    /// The entry stands for as many whole axes as are left over.
    pub ellipsis: i64,
    /// The entry inserts an axis of size 1.
    pub new_axis: i64,
    /// Take the one element at the start, and drop the axis.
    pub shrink: i64,
}

/// A graph, and what its inputs are bound to.
#[derive(Clone, Debug)]
pub struct Call {
    pub graph: GraphId,
    pub arguments: Vec<Operand>,
}

/// Ops on lists of tensors. An absent `position` is the end.
#[derive(Clone, Debug)]
pub enum SequenceOp {
    Construct {
        items: Vec<Operand>,
        dtype: Type,
    },
    Insert {
        sequence: Operand,
        item: Operand,
        position: Operand,
    },
    /// Replaces the item at `position`, or appends if that is the end.
    Write {
        sequence: Operand,
        item: Operand,
        position: Operand,
    },
    Erase {
        sequence: Operand,
        position: Operand,
    },
    At {
        sequence: Operand,
        position: Operand,
    },
    /// An int64 scalar.
    Length {
        sequence: Operand,
    },
    Concat {
        sequence: Operand,
        axis: i64,
        new_axis: bool,
    },
    /// `sizes` lists the parts, or is the scalar size of each. If absent, parts have size 1 and `keep_dims` applies.
    Split {
        input: Operand,
        axis: i64,
        sizes: Operand,
        keep_dims: bool,
    },
    /// Runs `body` on each item of the sequences among `inputs`. One result per output of the body.
    Map {
        inputs: Vec<Operand>,
        body: GraphId,
    },
}

impl From<Resize> for Semantics {
    fn from(resize: Resize) -> Self {
        Self::Resize(Box::new(resize))
    }
}

impl From<Slice> for Semantics {
    fn from(slice: Slice) -> Self {
        Self::Slice(Box::new(slice))
    }
}

impl From<SequenceOp> for Semantics {
    fn from(op: SequenceOp) -> Self {
        Self::Sequence(Box::new(op))
    }
}
