//! The format-neutral graph: ops, tensors and nested graphs, addressed by integer ids.
//!
//! Ids are unique across the whole model, so a sub-graph reads an outer tensor simply by its id. Every tensor has at
//! most one producer; a name that a file writes several times becomes several tensors.

mod attribute;
mod builder;
mod constant;
mod dtype;
mod formula;
mod functions;
mod plan;
mod problem;
mod semantics;
mod version;
mod window;

use std::borrow::Cow;
use std::ops::Index;
use std::path::PathBuf;

pub use attribute::{Attribute, AttributeValue};
pub use builder::Builder;
pub use constant::{Constant, Decoder, Extent, Number, Quantization, WeightFile};
pub use dtype::DType;
pub use formula::{Output, Part, Size, SizeOp, Type};
pub use functions::*;
pub use plan::{Form, Lowering, Operand, Plan};
pub use problem::{Problem, ProblemKind, Severity};
pub use semantics::*;
pub use version::Version;
pub use window::{Channels, Conv, Filter, FilterOrder, Padding, Pool, PoolExtent, Rounding, Transposed, Window};

/// Text that is usually a literal of ours, and sometimes comes from the file.
pub type Label = Cow<'static, str>;

/// The most ops a model may have, counting every sub-graph and every call of a function.
pub const MAX_OPS: usize = 1_000_000;
/// The deepest that graphs may nest.
pub const MAX_NESTING: usize = 48;
/// The highest rank that is followed. A tensor above it has an unknown shape.
pub const MAX_RANK: usize = 32;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident => $field:ident: $item:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Model {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$field[id.index()]
            }
        }
    )*};
}

ids! {
    /// A position in [`Model::ops`].
    OpId => ops: Op;
    /// A position in [`Model::tensors`].
    TensorId => tensors: Tensor;
    /// A position in [`Model::graphs`].
    GraphId => graphs: Graph;
    /// A position in [`Model::files`].
    FileId => files: WeightFile;
}

impl GraphId {
    pub const MAIN: GraphId = GraphId(0);
}

/// A model file, decoded and lowered. Made with a [`Builder`].
#[derive(Debug, Default)]
pub struct Model {
    /// The format's id, such as `onnx` or `paddle-lite`.
    pub format: &'static str,
    /// The format and its version, for people: `ONNX opset 17`, `MNN 3.0.0`.
    pub description: String,
    /// The file that holds the graph.
    pub path: PathBuf,
    /// The release of the format's own tools that wrote the file.
    pub writer_version: Option<Version>,
    /// Producer, versions and metadata, in the order to show them.
    pub properties: Vec<(Label, String)>,
    /// The format's tensors have no batch axis, so axis 0 of an input is not one.
    pub batchless: bool,
    /// An open size of an input is one that the file leaves unsaid, not one that it declares dynamic.
    pub sizes_unstated: bool,
    /// The main graph first.
    pub graphs: Vec<Graph>,
    pub ops: Vec<Op>,
    pub tensors: Vec<Tensor>,
    pub files: Vec<WeightFile>,
    pub problems: Vec<Problem>,
    readers: builder::Readers,
}

impl Model {
    /// An input shape as the user would write one for this format.
    pub fn example_shape(&self) -> &'static str {
        if self.batchless { "3x224x224" } else { "1x3x224x224" }
    }

    pub fn main(&self) -> &Graph {
        &self[GraphId::MAIN]
    }

    pub fn op_ids(&self) -> impl DoubleEndedIterator<Item = OpId> + ExactSizeIterator + use<> {
        (0..self.ops.len() as u32).map(OpId)
    }

    pub fn tensor_ids(&self) -> impl DoubleEndedIterator<Item = TensorId> + ExactSizeIterator + use<> {
        (0..self.tensors.len() as u32).map(TensorId)
    }

    pub fn graph_ids(&self) -> impl DoubleEndedIterator<Item = GraphId> + ExactSizeIterator + use<> {
        (0..self.graphs.len() as u32).map(GraphId)
    }

    /// The ops that list the tensor as an input, in any graph, each once.
    pub fn consumers(&self, tensor: TensorId) -> &[OpId] {
        self.readers.of(tensor)
    }

    /// The tensors that the user feeds: the inputs of every graph that no op runs, the main graph's first.
    pub fn inputs(&self) -> impl Iterator<Item = TensorId> + '_ {
        self.graphs.iter().filter(|graph| graph.owner.is_none()).flat_map(|graph| graph.inputs.iter().copied())
    }

    pub fn op_named(&self, name: &str) -> Option<OpId> {
        self.op_ids().find(|&op| self[op].name == name)
    }

    pub fn tensor_named(&self, name: &str) -> Option<TensorId> {
        self.tensor_ids().find(|&tensor| self[tensor].name == name)
    }

    /// The op's name or, where the file gives none, that of its first output or its type and index.
    pub fn op_label(&self, id: OpId) -> Cow<'_, str> {
        let op = &self[id];
        match op.output_tensors().next() {
            _ if !op.name.is_empty() => Cow::Borrowed(&op.name),
            Some(output) if !self[output].name.is_empty() => Cow::Borrowed(&self[output].name),
            _ => Cow::Owned(format!("{} #{}", op.op_type, op.index)),
        }
    }

    /// The source module of an op, with `/` between levels: `model/layers.3/self_attn`. Empty where there is none.
    pub fn scope(&self, id: OpId) -> &str {
        let op = &self[id];
        let from_name = || op.name.rsplit_once('/').map_or("", |(scope, _)| scope);
        op.scope.as_deref().unwrap_or_else(from_name).trim_matches('/')
    }

    /// Whether the tensor has no source at all: no op writes it, and it is neither an input nor a constant.
    pub fn is_dangling(&self, id: TensorId) -> bool {
        let tensor = &self[id];
        tensor.producer.is_none() && tensor.constant.is_none() && !tensor.is_input
    }
}

#[derive(Debug, Default)]
pub struct Graph {
    pub name: String,
    /// The op that runs this graph. None for the main graph and other entry points.
    pub owner: Option<OpId>,
    /// What the caller feeds. Weights are not inputs.
    pub inputs: Vec<TensorId>,
    pub outputs: Vec<TensorId>,
    /// In file order, which need not be an order of execution.
    pub ops: Vec<OpId>,
}

#[derive(Debug)]
pub struct Op {
    pub graph: GraphId,
    /// Position in its graph, as the runtime numbers it.
    pub index: u32,
    pub name: String,
    /// As the file spells it.
    pub op_type: Label,
    /// The variant of a catch-all type that people think of as the op: `Mul` for MNN's `BinaryOp`.
    pub variant: Option<Label>,
    /// The source module, where the name does not hold it. See [`Model::scope`].
    pub scope: Option<String>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub attributes: Vec<Attribute>,
    /// Facts about the op that are not attributes: its domain, version, kernel, fused activation.
    pub notes: Vec<(Label, String)>,
    /// The graphs it runs, each with its role (`then_branch`, `body`).
    pub subgraphs: Vec<(Label, GraphId)>,
    pub lowering: Lowering,
}

impl Op {
    /// An op with no operands and unknown semantics. [`Builder::add_op`] sets `graph` and `index`.
    pub fn new(op_type: impl Into<Label>, name: impl Into<String>) -> Self {
        Self {
            graph: GraphId::MAIN,
            index: 0,
            name: name.into(),
            op_type: op_type.into(),
            variant: None,
            scope: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            attributes: Vec::new(),
            notes: Vec::new(),
            subgraphs: Vec::new(),
            lowering: Lowering::Opaque,
        }
    }

    /// What to call the op in a picture or a sentence.
    pub fn title(&self) -> &str {
        self.variant.as_deref().unwrap_or(&self.op_type)
    }

    pub fn input(&self, slot: usize) -> Option<TensorId> {
        self.inputs.get(slot)?.tensor
    }

    pub fn output(&self, slot: usize) -> Option<TensorId> {
        self.outputs.get(slot)?.tensor
    }

    pub fn input_tensors(&self) -> impl Iterator<Item = TensorId> + '_ {
        self.inputs.iter().filter_map(|port| port.tensor)
    }

    pub fn output_tensors(&self) -> impl Iterator<Item = TensorId> + '_ {
        self.outputs.iter().filter_map(|port| port.tensor)
    }

    pub fn attribute(&self, name: &str) -> Option<&AttributeValue> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    /// The name of the activation that the op applies to its own result.
    pub fn fused_activation(&self) -> Option<&str> {
        let written =
            || ["activation", "activation_type", "act_type"].iter().find_map(|name| self.attribute(name)?.text());
        self.note("activation").or_else(written).filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("none"))
    }

    pub fn note(&self, name: &str) -> Option<&str> {
        self.notes.iter().find(|(key, _)| key == name).map(|(_, text)| text.as_str())
    }
}

/// One operand or result of an op. An omitted optional one has no tensor.
#[derive(Clone, Debug)]
pub struct Port {
    pub role: Label,
    pub tensor: Option<TensorId>,
}

impl Port {
    pub fn new(role: impl Into<Label>, tensor: impl Into<Option<TensorId>>) -> Self {
        Self { role: role.into(), tensor: tensor.into() }
    }
}

#[derive(Debug)]
pub struct Tensor {
    pub name: String,
    pub graph: GraphId,
    /// As declared. For an input or a constant this is the truth; for any other tensor it is a hint.
    pub dtype: Option<DType>,
    /// As declared, like `dtype`. A constant's sizes are all fixed.
    pub shape: Option<Vec<DeclaredDim>>,
    pub container: Container,
    /// Set on inputs and constants, by formats whose tensors carry a layout.
    pub layout: Option<Layout>,
    /// The data of a weight, or of the output of an op that only holds a constant.
    pub constant: Option<Constant>,
    pub quantization: Option<Box<Quantization>>,
    /// Set by [`Builder::finish`].
    pub producer: Option<OpId>,
    /// Whether its graph lists it as an input. Set by [`Builder::finish`].
    pub is_input: bool,
}

impl Tensor {
    pub fn set_sizes(&mut self, sizes: impl IntoIterator<Item = i64>) {
        self.shape = Some(sizes.into_iter().map(DeclaredDim::from).collect());
    }

    /// None past the limit on rank, so that a look at a tensor stays cheap however many ops read it.
    fn axes(&self) -> Option<&[DeclaredDim]> {
        self.shape.as_deref().filter(|shape| shape.len() <= MAX_RANK)
    }

    /// The declared sizes, where all are fixed.
    pub fn sizes(&self) -> Option<Vec<i64>> {
        self.axes()?.iter().map(DeclaredDim::fixed).collect()
    }

    /// The declared number of elements, where all sizes are fixed and their product fits.
    pub fn element_count(&self) -> Option<u64> {
        self.axes()?.iter().try_fold(1u64, |count, dim| count.checked_mul(u64::try_from(dim.fixed()?).ok()?))
    }

    /// The elements of a constant small enough to have been copied out of the file.
    pub fn small_values(&self) -> Option<Vec<Number>> {
        let Some(Constant::Inline(bytes)) = &self.constant else { return None };
        let count = usize::try_from(self.element_count()?).ok().filter(|&count| count <= Constant::INLINE_BYTES)?;
        let values: Vec<_> = self.dtype?.decode(bytes)?.take(count).collect();
        (values.len() == count).then_some(values)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeclaredDim {
    Fixed(i64),
    /// Dimensions with the same name are equal, so a placeholder such as `?` must be `Open`.
    Named(String),
    Open,
}

impl DeclaredDim {
    pub fn fixed(&self) -> Option<i64> {
        match self {
            Self::Fixed(size) => Some(*size),
            _ => None,
        }
    }
}

impl From<i64> for DeclaredDim {
    /// Negative sizes are how files say "open".
    fn from(size: i64) -> Self {
        if size < 0 { Self::Open } else { Self::Fixed(size) }
    }
}

/// What a value is. For a sequence, the tensor's dtype and shape describe its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Container {
    #[default]
    Tensor,
    Sequence,
    /// A map, a scope, a handle: nothing that has a shape.
    Other,
}

/// The order of a tensor's axes, in formats that record one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Nchw,
    Nhwc,
    /// Channels packed in fours in memory. The logical shape is in NCHW order.
    Nc4hw4,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nchw => "NCHW",
            Self::Nhwc => "NHWC",
            Self::Nc4hw4 => "NC4HW4",
        }
    }
}
