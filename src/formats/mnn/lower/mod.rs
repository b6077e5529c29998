//! Expresses MNN's ops in neutral semantics.
//!
//! Every tensor carries a layout, and many ops read their axes by it, so those are lowered late.

mod arithmetic;
mod layers;
mod movement;
mod resize;
mod special;

use super::weights::Projection;
use crate::formats::flatbuffer::Options;
use crate::formats::tensorflow;
use crate::model::*;

const X: Operand = Operand::Input(0);

/// What is known of an op beyond its attributes.
#[derive(Default)]
pub struct Native {
    /// How many inputs the file lists. Weights follow them.
    pub inputs: usize,
    /// The layout of results that have no operand to take one from.
    pub default_layout: Option<Layout>,
    pub version: Option<Version>,
    pub has_parameter: bool,
    /// One for each convolution that the op holds.
    pub projections: Vec<Projection>,
}

impl Native {
    pub fn apply(&self, op: &mut Op) {
        let node = Node { op_type: &op.op_type, options: Options(op), outputs: op.outputs.len(), native: self };
        let rules = [arithmetic::lower, movement::lower, layers::lower, resize::lower, special::lower];
        let lowering = match node.op_type {
            "Input" | "Const" | "TrainableParam" => Some(Lowering::Marker),
            _ => rules.iter().find_map(|rule| rule(&node)),
        };
        let (variant, activation) = (variant(&node), activation(node.options));
        if node.op_type == "StridedSlice" {
            let roles: &[_] =
                if node.options.text("fromType") == "ONNX" { &["axes", "steps"] } else { &["strides", "value"] };
            op.inputs.iter_mut().skip(3).zip(roles).for_each(|(port, &role)| port.role = role.into());
        }
        if Options(op).flag("hasOutputShape") && self.inputs > 1 {
            op.inputs[self.inputs - 1].role = "output_shape".into();
        }
        op.notes.extend(activation.map(|name| ("activation".into(), name.to_owned())));
        op.variant = variant;
        op.lowering = lowering.unwrap_or(Lowering::Opaque);
    }
}

struct Node<'a> {
    op_type: &'a str,
    options: Options<'a>,
    outputs: usize,
    native: &'a Native,
}

impl Node<'_> {
    /// An input that the file lists, as opposed to a weight that follows them.
    fn input(&self, slot: usize) -> Operand {
        if slot < self.native.inputs { Operand::Input(slot) } else { Operand::Absent }
    }

    fn inputs(&self) -> Vec<Operand> {
        Operand::inputs(self.native.inputs)
    }

    /// The attribute where it is written, and otherwise the input.
    fn list_or_input(&self, name: &str, slot: usize) -> Operand {
        if self.options.has(name) { Operand::Ints(self.options.ints(name).to_vec()) } else { self.input(slot) }
    }

    /// The input where there is one, and otherwise the value.
    fn input_or(&self, slot: usize, value: Operand) -> Operand {
        if slot < self.native.inputs { Operand::Input(slot) } else { value }
    }
}

/// What people call an op whose type covers many.
fn variant(node: &Node) -> Option<Label> {
    let options = node.options;
    let is_max = options.text("type") == "MAXPOOL";
    let name = match node.op_type {
        "BinaryOp" => arithmetic::binary(options.text("opType"))?.0,
        "UnaryOp" => arithmetic::unary(options.text("opType"))?.0,
        "Reduction" => arithmetic::reducer(options.text("operation"))?.0,
        "Eltwise" => return Some(format!("Eltwise {}", arithmetic::combiner(options.text("type")).0).into()),
        "Pooling" | "Pooling3D" if options.flag("isGlobal") => {
            if is_max {
                "GlobalMaxPool"
            } else {
                "GlobalAveragePool"
            }
        }
        "Pooling" => {
            if is_max {
                "MaxPool"
            } else {
                "AveragePool"
            }
        }
        "ConvertTensor" => return Some(format!("To {}", options.text("dest")).into()),
        "LayerNorm" if options.flag("useRMSNorm") => "RMSNorm",
        "Extra" | "Plugin" => {
            return Some(options.text("type").to_owned().into()).filter(|name: &Label| !name.is_empty());
        }
        _ => return None,
    };
    Some(name.into())
}

fn activation(options: Options) -> Option<&'static str> {
    if options.flag("relu6") {
        Some("Relu6")
    } else {
        (options.flag("relu") || options.text("activationType") == "RELU").then_some("Relu")
    }
}

fn dim(axis: i64) -> Size {
    Size::Dim(X, axis)
}

fn formula(category: Category, outputs: impl Into<Vec<Output>>) -> Plan {
    Semantics::formula(category, outputs).into()
}

/// A lowering chosen by what is known of the first input.
fn by_input(choose: impl Fn(&Form) -> Option<Plan> + Send + Sync + 'static) -> Lowering {
    Lowering::late(move |forms| choose(forms.first()?))
}

fn channels(form: &Form) -> Channels {
    if form.layout == Some(Layout::Nhwc) { Channels::Last } else { Channels::First }
}

/// The channel axis and the first spatial axis.
fn image_axes(form: &Form) -> (i64, i64) {
    if channels(form) == Channels::Last { (-1, 1) } else { (1, 2) }
}

/// A batch of images in the axis order of `form`, with the first input's type.
fn image(form: &Form, batch: Size, depth: Size, spatial: impl IntoIterator<Item = Size>) -> Output {
    let mut sizes: Vec<_> = std::iter::once(batch).chain(spatial).collect();
    sizes.insert(if channels(form) == Channels::Last { sizes.len() } else { 1 }, depth);
    Output::new(X, sizes)
}

/// The plan, with its results in the layout of one of its inputs.
fn in_layout_of(slot: usize, plan: impl Into<Plan>) -> Lowering {
    let plan = plan.into();
    Lowering::late(move |forms| Some(plan.clone().with_layout(forms.get(slot).and_then(|form| form.layout))))
}
