//! Local functions. Each call gets a graph of its own, because its shapes and attributes are its own.

use std::rc::Rc;

use bytes::Bytes;
use prost::Message;
use rustc_hash::FxHashMap;

use super::constants::is_small;
use super::graph::Scope;
use super::proto::{AttributeProto, FunctionProto, NodeProto, text};
use super::reader::{Reader, default_opset};
use crate::formats::protobuf;
use crate::model::*;

/// Calls that nest can multiply without bound. They are expanded until this many bytes of nodes have been read.
const BUDGET_BYTES: usize = 96 << 20;
/// What a node or a parameter costs however short it is, which limits their number.
const ITEM_BYTES: usize = 128;

/// Domain, name and overload.
pub type Key = (Bytes, Bytes, Bytes);

pub fn key(function: &FunctionProto) -> Key {
    (function.domain.clone(), function.name.clone(), function.overload.clone())
}

pub fn called_key(node: &NodeProto) -> Key {
    (node.domain.clone(), node.op_type.clone(), node.overload.clone())
}

#[derive(Default)]
pub struct Functions {
    defined: FxHashMap<Key, Rc<FunctionProto>>,
    /// The calls being read, outermost first, each with its attributes by name.
    calls: Vec<(Rc<FunctionProto>, FxHashMap<Bytes, AttributeProto>)>,
    spent: usize,
    gave_up: bool,
}

impl Functions {
    pub fn called_by(&self, node: &NodeProto) -> Option<Rc<FunctionProto>> {
        if self.defined.is_empty() { None } else { self.defined.get(&called_key(node)).cloned() }
    }

    /// Counts bytes that are decoded anew at each call, if a call is being read.
    pub fn charge(&mut self, bytes: usize) {
        self.spent += if self.calls.is_empty() { 0 } else { bytes };
    }

    /// Gives a node in a function the attributes of the call that it refers to. One that the call omits is dropped.
    pub fn bind_attributes(&mut self, node: &mut NodeProto, encoded_length: usize) {
        let Some((_, given)) = self.calls.last() else { return };
        let weights: usize = node.attributes.iter().flat_map(|attribute| &attribute.tensor).map(uncopied_bytes).sum();
        self.spent += ITEM_BYTES + encoded_length.saturating_sub(weights);
        node.attributes.retain_mut(|attribute| {
            if attribute.reference.is_empty() {
                return true;
            }
            let Some(value) = given.get(&attribute.reference).filter(|_| self.spent < 2 * BUDGET_BYTES) else {
                return false;
            };
            self.spent += value.encoded_len();
            *attribute = AttributeProto { name: attribute.name.clone(), ..value.clone() };
            true
        });
    }
}

/// A weight's data stays in the file, so its size costs nothing. Its sizes and strings do, as does data that is small.
fn uncopied_bytes(tensor: &Bytes) -> usize {
    let data = protobuf::fields(tensor).filter(|field| matches!(field.tag, 4 | 5 | 7 | 9..=11));
    data.map(|field| field.payload.len()).filter(|&length| !is_small(DType::Int64, length as u64)).sum()
}

impl Reader<'_> {
    pub fn define_functions(&mut self, functions: &[Bytes]) {
        for bytes in functions {
            let function: FunctionProto = self.decode(bytes, "a function");
            self.functions.defined.insert(key(&function), Rc::new(function));
        }
    }

    /// Says, once a model, that some bodies are left unread.
    pub fn give_up_once(&mut self, cause: String) {
        if !std::mem::replace(&mut self.functions.gave_up, true) {
            let message = format!("{cause} The ops past it are shown without their bodies, and are not checked.");
            let help = "Cut out a part of the model, and open that.";
            self.report(Problem::new(ProblemKind::DamagedFile, Severity::Warning, message, help));
        }
    }

    pub fn call(&mut self, op: &mut Op, id: OpId, function: &Rc<FunctionProto>, attributes: Vec<AttributeProto>) {
        if self.functions.calls.iter().any(|(caller, _)| Rc::ptr_eq(caller, function)) {
            let message = format!("The function {} calls itself, which ONNX does not allow.", op.op_type);
            let help = "Replace the recursion with a Loop.";
            return self.report(Problem::new(ProblemKind::DamagedFile, Severity::Error, message, help).at(id));
        }
        if self.functions.spent > BUDGET_BYTES {
            return self.give_up_once("The calls of functions expand to more ops than the limit.".into());
        }
        if !self.may_nest() {
            return;
        }
        let lists = [&function.inputs, &function.outputs, &function.value_info];
        self.functions.spent += lists.into_iter().flatten().map(|item| ITEM_BYTES + item.len()).sum::<usize>()
            + function.defaults.iter().map(|default| ITEM_BYTES + default.encoded_len()).sum::<usize>()
            + function.opset_import.len();
        let given = function.defaults.iter().cloned().chain(attributes).map(|given| (given.name.clone(), given));
        self.functions.calls.push((function.clone(), given.collect()));
        let outer_opset = self.opset;
        self.opset = default_opset(&function.opset_import).or(outer_opset);
        let graph = self.model.add_graph(text(&function.name));
        self.scopes.push(Scope::new(graph, true));

        let mut arguments = Vec::new();
        for (slot, name) in function.inputs.iter().enumerate() {
            if op.input(slot).is_some() {
                self.add_input(name);
                arguments.push(Operand::Input(slot));
            } else {
                self.scope().names.insert(name.clone(), None);
            }
        }
        self.read_nodes(&function.nodes, &function.value_info);
        for name in &function.outputs {
            self.add_output(name);
        }

        self.scopes.pop();
        self.opset = outer_opset;
        self.functions.calls.pop();
        for (port, name) in
            op.inputs.iter_mut().zip(&function.inputs).chain(op.outputs.iter_mut().zip(&function.outputs))
        {
            port.role = text(name).into();
        }
        op.subgraphs.push(("function".into(), graph));
        op.lowering = Semantics::Call(Call { graph, arguments }).into();
    }
}
