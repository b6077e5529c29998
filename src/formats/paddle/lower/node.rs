//! One op while it is lowered: its operands and attributes by name, and the plan being written.
//!
//! A rule runs once while the file is read. If it asks for something that only shape inference can tell, such as the
//! rank of an activation, it runs again when that is known.

use std::cell::Cell;

use super::Dialect;
use crate::formats::layer_list::replace_axis;
use crate::model::{
    AttributeValue, Category, Channels, Container, DType, Form, Lowering, Model, Number, Op, Operand, Output, Part,
    Plan, Port, Problem, ProblemKind, Semantics, Severity, Size, Tensor, Type,
};

/// Gives the op's first output, or None where the op cannot be understood.
pub type Rule = fn(&mut Node) -> Option<Operand>;

/// The input that holds the data. Readers put it first.
pub const X: Operand = Operand::Input(0);

/// Constants up to this many elements may be sizes, axes or factors.
const FEW: u64 = 16;

/// What the file itself tells about an op's surroundings.
pub struct Site {
    name: String,
    dialect: Dialect,
    inputs: Vec<Known>,
}

#[derive(Default)]
struct Known {
    is_array: bool,
    constant: Option<Form>,
    values: Option<Vec<Number>>,
}

impl Site {
    pub fn new(model: &Model, op: &Op, name: &str, dialect: Dialect) -> Self {
        let known = |tensor: &Tensor| Known {
            is_array: tensor.container == Container::Sequence,
            constant: tensor.constant.as_ref().and(tensor.sizes()).map(|sizes| Form {
                dtype: tensor.dtype,
                sizes: Some(sizes.into_iter().map(Some).collect()),
                ..Form::default()
            }),
            values: tensor.element_count().filter(|&count| count <= FEW).and_then(|_| tensor.small_values()),
        };
        let inputs = op.inputs.iter().map(|port| port.tensor.map(|id| known(&model[id])).unwrap_or_default());
        Self { name: name.to_owned(), dialect, inputs: inputs.collect() }
    }
}

pub fn lower(op: &Op, site: Site, rule: Rule) -> Lowering {
    let mut node = Node::early(op, &site);
    let result = rule(&mut node);
    if !node.wants_forms.get() {
        return result.map_or(Lowering::Opaque, |result| node.finish(result).into());
    }
    let (inputs, outputs, attributes) = (op.inputs.clone(), op.outputs.clone(), op.attributes.clone());
    let op = Op { inputs, outputs, attributes, notes: op.notes.clone(), ..Op::new(op.op_type.clone(), "") };
    Lowering::late(move |forms| {
        let mut node = Node { forms, ..Node::early(&op, &site) };
        rule(&mut node).map(|result| node.finish(result))
    })
}

/// Whether a role is one of `names`, which are parted by `|`. ProgramDesc's `OutSize` is PIR's `out_size`.
fn is_named(role: &str, names: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    names.split('|').any(|name| letters(name).eq(letters(role)))
}

pub struct Node<'a> {
    pub op: &'a Op,
    /// The op's ProgramDesc name.
    pub name: &'a str,
    pub dialect: Dialect,
    known: &'a [Known],
    forms: &'a [Form],
    wants_forms: Cell<bool>,
    plan: Plan,
    other_outputs: Vec<(&'static str, Vec<Operand>)>,
}

impl<'a> Node<'a> {
    pub fn early(op: &'a Op, site: &'a Site) -> Self {
        let (wants_forms, plan, other_outputs) = Default::default();
        let Site { name, dialect, inputs } = site;
        Self { op, name, dialect: *dialect, known: inputs, forms: &[], wants_forms, plan, other_outputs }
    }

    fn finish(mut self, result: Operand) -> Plan {
        let mut outputs = Vec::new();
        for slot in self.op.outputs.chunk_by(|a, b| a.role == b.role) {
            let given = self.other_outputs.iter().find(|(names, _)| is_named(&slot[0].role, names));
            let is_first = outputs.is_empty();
            outputs.extend((0..slot.len()).map(|position| match given {
                Some((_, results)) => results.get(position).cloned().unwrap_or_default(),
                None if is_first && position == 0 => result.clone(),
                None if is_first => result.result(position),
                None => Operand::Absent,
            }));
        }
        self.plan.outputs = outputs;
        self.plan
    }

    pub fn push(&mut self, step: impl Into<Semantics>) -> Operand {
        self.plan.push(step)
    }

    /// The rule's last step.
    pub fn give(&mut self, step: impl Into<Semantics>) -> Option<Operand> {
        Some(self.push(step))
    }

    /// The rule's last step, where that is only a shape.
    pub fn give_shaped(&mut self, category: Category, output: Output) -> Option<Operand> {
        self.give(Semantics::formula(category, [output]))
    }

    /// The rule's last step, where that is a layer given by its shape and its multiply-accumulates.
    pub fn give_layer(&mut self, output: Output, work: Size) -> Option<Operand> {
        self.plan.work = Some(work.into());
        self.give_shaped(Category::Layer, output)
    }

    /// Runtimes without scalars give `[1]` in their place.
    pub fn unit_vector_if(&mut self, lacks_scalars: bool, result: Operand) -> Operand {
        if lacks_scalars { self.push(Semantics::reshape(result, Operand::Ints(vec![1]))) } else { result }
    }

    /// Says what the outputs in a slot other than the first are.
    pub fn also(&mut self, names: &'static str, results: Vec<Operand>) {
        self.other_outputs.push((names, results));
    }

    /// Gives every output in a slot this shape.
    pub fn also_shaped(&mut self, names: &'static str, output: Output) {
        let count = self.output_count(names);
        if count > 0 {
            let result = self.push(Semantics::formula(Category::Other, [output]));
            self.also(names, vec![result; count]);
        }
    }

    pub fn output_count(&self, names: &str) -> usize {
        let slot = |port: &&Port| is_named(&port.role, names);
        let filled = self.op.outputs.iter().filter(slot).any(|port| port.tensor.is_some());
        if filled { self.op.outputs.iter().filter(slot).count() } else { 0 }
    }

    pub fn inputs(&self, names: &str) -> Vec<Operand> {
        let ports = self.op.inputs.iter().enumerate();
        let given = ports.filter(|(_, port)| port.tensor.is_some() && is_named(&port.role, names));
        given.map(|(position, _)| Operand::Input(position)).collect()
    }

    /// The input in the first of these slots that has one.
    pub fn input(&self, names: &str) -> Option<Operand> {
        names.split('|').find_map(|name| self.inputs(name).into_iter().next())
    }

    pub fn attribute(&self, names: &str) -> Option<&'a AttributeValue> {
        names.split('|').find_map(|name| self.op.attribute(name))
    }

    pub fn int(&self, names: &str) -> Option<i64> {
        self.attribute(names)?.int()
    }

    pub fn flag(&self, names: &str) -> bool {
        self.int(names).is_some_and(|value| value != 0)
    }

    pub fn float(&self, names: &str) -> Option<f64> {
        self.attribute(names)?.float()
    }

    pub fn text(&self, names: &str) -> &'a str {
        self.attribute(names).and_then(AttributeValue::text).unwrap_or_default()
    }

    /// Empty where the attribute is absent.
    pub fn ints(&self, names: &str) -> &'a [i64] {
        self.attribute(names).and_then(AttributeValue::ints).unwrap_or_default()
    }

    pub fn floats(&self, names: &str) -> &'a [f64] {
        self.attribute(names).and_then(AttributeValue::floats).unwrap_or_default()
    }

    pub fn dtype(&self, names: &str) -> Option<DType> {
        DType::from_name(self.text(names))
    }

    /// The type that an attribute names, or else that of the data.
    pub fn dtype_or_same(&self, names: &str) -> Type {
        self.dtype(names).map_or(Type::Like(X), Type::Is)
    }

    pub fn channels(&self) -> Channels {
        if self.text("data_format|data_layout").ends_with('C') { Channels::Last } else { Channels::First }
    }

    /// Whether Paddle Lite's own kernels run the op. They never read `setting`, which is then reported.
    pub fn lite_ignores(&mut self, setting: &str, help: &str) -> bool {
        let is_ignored = matches!(self.op.note("target"), Some("host" | "x86" | "arm" | "opencl"));
        if is_ignored {
            let message = format!("Paddle Lite runs {} without its {setting}, so the result is wrong.", self.name);
            self.plan.problems.push(Problem::new(ProblemKind::UnsupportedOp, Severity::Warning, message, help));
        }
        is_ignored
    }

    /// A scalar or a vector that may be given as a tensor, as a list of tensors with one element each, or as an
    /// attribute. The first of `names` that the op has wins.
    pub fn argument(&mut self, names: &str) -> Option<Operand> {
        for name in names.split('|') {
            match &self.inputs(name)[..] {
                [] => {}
                [tensor] => return Some(tensor.clone()),
                list => {
                    let sizes: Vec<_> = list.iter().map(|item| Size::Value(item.clone(), 0)).collect();
                    return self.give(Semantics::sizes(sizes));
                }
            }
        }
        Some(match self.attribute(names)? {
            AttributeValue::Ints(values) => Operand::Ints(values.clone()),
            AttributeValue::Float(value) => Operand::Float(*value),
            value => Operand::Int(value.int()?),
        })
    }

    fn known(&self, operand: &Operand) -> Option<&'a Known> {
        if let Operand::Input(position) = operand { self.known.get(*position) } else { None }
    }

    pub fn is_array(&self, operand: &Operand) -> bool {
        self.known(operand).is_some_and(|known| known.is_array)
    }

    /// The elements of a literal or of a small constant.
    pub fn values(&self, operand: &Operand) -> Option<Vec<Number>> {
        match operand {
            Operand::Int(value) => Some(vec![Number::Int(*value)]),
            Operand::Float(value) => Some(vec![Number::Float(*value)]),
            Operand::Ints(values) => Some(values.iter().copied().map(Number::Int).collect()),
            Operand::Floats(values) => Some(values.iter().copied().map(Number::Float).collect()),
            _ => self.known(operand)?.values.clone(),
        }
    }

    /// The elements of an operand as plain integers, even if they are computed.
    pub fn int_values(&self, operand: &Operand) -> Option<Vec<i64>> {
        match self.values(operand) {
            Some(values) => Some(values.into_iter().map(whole).collect()),
            None => self.form(operand)?.ints.clone(),
        }
    }

    /// What is known of an input: at once for a constant, and otherwise when the rule runs again.
    pub fn form(&self, operand: &Operand) -> Option<&'a Form> {
        let Operand::Input(position) = operand else { return None };
        self.known(operand)?.constant.as_ref().or_else(|| {
            self.wants_forms.set(true);
            self.forms.get(*position)
        })
    }

    pub fn rank(&self, operand: &Operand) -> Option<usize> {
        self.form(operand)?.rank()
    }
}

pub fn whole(number: Number) -> i64 {
    match number {
        Number::Int(value) => value,
        Number::Float(value) => value as i64,
    }
}

/// A size of the data.
pub fn dim(axis: i64) -> Size {
    Size::Dim(X, axis)
}

/// The data's shape with one size replaced.
pub fn with_size(axis: i64, size: Size) -> Vec<Part> {
    replace_axis(&X, axis, [size])
}
