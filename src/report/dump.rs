//! The whole graph with its shapes, as JSON. It is written as it is produced, so a large model needs no second copy.

use std::io;

use serde::{Serialize, Serializer};

use crate::analysis::Analysis;
use crate::model::{AttributeValue, GraphId, Model, OpId, Port, TensorId};
use crate::shapes::{Basis, Dim};

pub fn dump(analysis: &Analysis, out: impl io::Write) -> io::Result<()> {
    let model = &*analysis.model;
    let mut tensors = vec![Vec::new(); model.graphs.len()];
    for tensor in model.tensor_ids() {
        tensors[model[tensor].graph.index()].push(tensor);
    }
    let document = Document {
        format: model.format,
        description: &model.description,
        properties: Map(|| model.properties.iter().map(|(name, value)| (name, value))),
        graphs: List(|| model.graph_ids().map(|id| graph(analysis, id, &tensors[id.index()]))),
    };
    Ok(serde_json::to_writer(out, &document)?)
}

#[derive(Serialize)]
struct Document<'a, P, G> {
    format: &'a str,
    description: &'a str,
    properties: P,
    graphs: G,
}

fn graph<'a>(analysis: &'a Analysis, id: GraphId, tensors: &'a [TensorId]) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Graph<'a, O, T> {
        name: &'a str,
        inputs: Vec<&'a str>,
        outputs: Vec<&'a str>,
        ops: O,
        tensors: T,
    }
    let model = &*analysis.model;
    let names = |tensors: &[TensorId]| tensors.iter().map(|&tensor| model[tensor].name.as_str()).collect();
    Graph {
        name: &model[id].name,
        inputs: names(&model[id].inputs),
        outputs: names(&model[id].outputs),
        ops: List(move || model[id].ops.iter().map(move |&id| op(analysis, id))),
        tensors: Map(move || tensors.iter().map(move |&id| (&model[id].name, tensor(analysis, id)))),
    }
}

fn op(analysis: &Analysis, id: OpId) -> impl Serialize + '_ {
    #[derive(Serialize)]
    struct Op<'a, A> {
        index: u32,
        name: &'a str,
        r#type: &'a str,
        inputs: Vec<&'a str>,
        outputs: Vec<&'a str>,
        attributes: A,
        broadcast: Option<Broadcast<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        axes: Option<&'a [usize]>,
    }
    #[derive(Serialize)]
    struct Broadcast<'a> {
        stretched: Vec<&'a [usize]>,
    }
    let (model, facts) = (&*analysis.model, &analysis.shapes[id]);
    let op = &model[id];
    let names =
        |ports: &[Port]| ports.iter().map(|port| port.tensor.map_or("", |tensor| &model[tensor].name)).collect();
    let stretching = facts.broadcast.as_deref().filter(|fact| fact.stretches());
    Op {
        index: op.index,
        name: &op.name,
        r#type: &op.op_type,
        inputs: names(&op.inputs),
        outputs: names(&op.outputs),
        attributes: Map(move || {
            op.attributes.iter().map(move |attribute| (&attribute.name, Attribute(model, &attribute.value)))
        }),
        broadcast: stretching
            .map(|fact| Broadcast { stretched: fact.operands.iter().map(|operand| &operand.stretched[..]).collect() }),
        axes: facts
            .axes
            .as_ref()
            .filter(|fact| fact.written.is_some() && fact.shape.is_some())
            .map(|fact| &fact.resolved[..]),
    }
}

fn tensor(analysis: &Analysis, id: TensorId) -> impl Serialize + '_ {
    #[derive(Serialize)]
    struct Tensor<'a> {
        dtype: Option<&'static str>,
        shape: Option<Vec<Size<'a>>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        layout: Option<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        values: Option<String>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        declared: bool,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        contradicts_declared: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        unknown: Option<String>,
    }
    let info = &analysis.shapes[id];
    Tensor {
        dtype: info.dtype.map(|dtype| dtype.name()),
        shape: info.shape.as_ref().map(|shape| shape.sizes().map(Size).collect()),
        layout: info.layout.map(|layout| layout.name()),
        values: info.dtype.filter(|dtype| !dtype.is_float()).and_then(|_| info.values_text()),
        declared: info.basis == Basis::Declared,
        contradicts_declared: analysis.shapes.contradicts_declared(&analysis.model, id),
        unknown: info.why_unknown().map(|unknown| unknown.explain(&analysis.model)),
    }
}

struct Size<'a>(&'a Dim);

impl Serialize for Size<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.int() {
            Some(size) => serializer.serialize_i64(size),
            None if self.0.is_unknown() => serializer.serialize_none(),
            None => serializer.collect_str(self.0),
        }
    }
}

struct Attribute<'a>(&'a Model, &'a AttributeValue);

impl Serialize for Attribute<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.1 {
            AttributeValue::Bool(value) => value.serialize(serializer),
            AttributeValue::Int(value) => value.serialize(serializer),
            AttributeValue::Float(value) => Float(*value).serialize(serializer),
            AttributeValue::Text(text) => text.serialize(serializer),
            AttributeValue::Ints(values) => values.serialize(serializer),
            AttributeValue::Floats(values) => serializer.collect_seq(values.iter().copied().map(Float)),
            AttributeValue::Texts(texts) => texts.serialize(serializer),
            AttributeValue::Tensor(tensor) => serializer.collect_map([("tensor", &self.0[*tensor].name)]),
            AttributeValue::Graph(graph) => serializer.collect_map([("graph", &self.0[*graph].name)]),
        }
    }
}

/// In the fewest digits that give back what was stored. JSON has no infinity, so that is a string.
struct Float(f64);

impl Serialize for Float {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            value if !value.is_finite() => serializer.collect_str(&value),
            value if f64::from(value as f32) == value => serializer.serialize_f32(value as f32),
            value => serializer.serialize_f64(value),
        }
    }
}

/// A sequence produced while it is written.
struct List<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An object produced while it is written.
struct Map<F>(F);

impl<F: Fn() -> I, I: Iterator<Item = (K, V)>, K: Serialize, V: Serialize> Serialize for Map<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0())
    }
}
