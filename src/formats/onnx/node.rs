//! Turns one node into an op.

use bytes::Bytes;
use itertools::Itertools;

use super::proto::{NodeProto, text};
use super::reader::{Reader, is_default_domain};
use super::salvage::{Damage, Salvage};
use super::{lower, roles};
use crate::model::*;

impl Reader<'_> {
    pub fn read_node(&mut self, index: u32, bytes: &Bytes) {
        let (mut node, damage) = NodeProto::salvage(bytes);
        // A node that the end of the file cuts between two fields decodes all the same.
        let is_suspect = node.op_type.is_empty() || self.is_last_of_damaged_file(bytes);
        let damage = damage.or_else(|| is_suspect.then(|| Damage { rest: bytes.clone(), missing: 0 }));
        if let Some(damage) = &damage {
            self.report_damage(damage, &format!("node {index}"));
        }
        if node.op_type.is_empty() {
            return;
        }
        self.functions.bind_attributes(&mut node, bytes.len());

        let op_type = String::from_utf8_lossy(&node.op_type);
        let domain =
            if is_default_domain(&node.domain) { "ai.onnx".into() } else { String::from_utf8_lossy(&node.domain) };
        let signature = roles::signature(&domain, &op_type);
        let mut op = Op::new(
            signature.map_or_else(|| op_type.into_owned().into(), |known| Label::from(known.op_type)),
            text(&node.name),
        );
        let (mut input_roles, output_roles) =
            signature.map_or((&[][..], &[][..]), |known| (&known.inputs, &known.outputs));
        if op.op_type == "Resize" && node.inputs.len() == 2 {
            input_roles = &["X", "scales"];
        }
        let input = |(slot, name)| Port::new(roles::role(input_roles, slot, "input"), self.resolve(name));
        op.inputs = node.inputs.iter().enumerate().map(input).collect();
        op.outputs =
            (0..node.outputs.len()).map(|slot| Port::new(roles::role(output_roles, slot, "output"), None)).collect();
        annotate(&mut op, &node);

        // The op takes its id before its sub-graphs' ops do, and is filled in once they are read.
        let graph = self.scope().graph;
        let id = self.model.add_op(graph, Op::new("", ""));
        (op.graph, op.index) = (graph, index);
        for (port, name) in op.outputs.iter_mut().zip(&node.outputs).filter(|(_, name)| !name.is_empty()) {
            let (tensor, repeated) = self.result(name);
            self.model.tensor_mut(tensor).producer = Some(id);
            port.tensor = Some(tensor);
            if repeated {
                self.report(written_twice(name).at(id));
            }
        }

        if domain == "ai.onnx" && op.op_type == "Constant" {
            self.read_constant_node(&mut op, &node.attributes);
        } else {
            self.read_attributes(&mut op, &node.attributes);
            if let Some(function) = self.functions.called_by(&node).filter(|_| signature.is_none()) {
                self.call(&mut op, id, &function, node.attributes);
            } else if damage.is_none() {
                let since = signature.and_then(|known| known.since);
                match lower::lower(&domain, since, &lower::Node { op: &op, model: &self.model, opset: self.opset }) {
                    Ok(lowering) => op.lowering = lowering,
                    Err(problem) => self.report(problem.at(id)),
                }
            }
        }
        *self.model.op_mut(id) = op;
    }
}

fn written_twice(name: &[u8]) -> Problem {
    Problem::new(
        ProblemKind::DamagedFile,
        Severity::Error,
        format!(
            "\"{}\" already has a source, and ONNX allows each name only one. Runtimes refuse the model.",
            text(name)
        ),
        "Give this op's result a name of its own.",
    )
}

fn annotate(op: &mut Op, node: &NodeProto) {
    let domain = if is_default_domain(&node.domain) { &[][..] } else { &node.domain };
    for (name, value) in [("domain", domain), ("overload", &node.overload), ("description", &node.doc_string)] {
        if !value.is_empty() {
            op.notes.push((name.into(), text(value)));
        }
    }
    for entry in &node.metadata {
        match &entry.key[..] {
            b"pkg.torch.onnx.name_scopes" => op.scope = Some(module_path(&text(&entry.value))),
            b"pkg.torch.onnx.stack_trace" => op.notes.push(("source".into(), text(&entry.value))),
            // These repeat the scope and the op at great length.
            b"namespace" | b"pkg.torch.onnx.class_hierarchy" | b"pkg.torch.onnx.fx_node" => {}
            key => op.notes.push((text(key).into(), text(&entry.value))),
        }
    }
}

/// PyTorch lists the modules around an op, then the op: `['', 'net', 'net.layers.0', 'add']` is `net/layers.0`.
fn module_path(list: &str) -> String {
    let names: Vec<_> = list.split('\'').skip(1).step_by(2).collect();
    let modules = std::iter::once("").chain(names.iter().copied().dropping_back(1));
    let levels = modules
        .tuple_windows()
        .map(|(outer, inner)| inner.strip_prefix(outer).unwrap_or(inner).trim_start_matches('.'));
    levels.filter(|level| !level.is_empty()).join("/")
}
