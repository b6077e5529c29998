//! Reads a subgraph's ops: their types, operands, options and the graphs they run.

use super::{CATALOG, Reader, custom, lower};
use crate::formats::flatbuffer::{Options, Table, Vector};
use crate::model::*;

const LOST_TYPE: &str = "unknown";

const OP_CODE: usize = 0;
const INPUTS: usize = 1;
const OUTPUTS: usize = 2;
/// Each union of options tables, by its slot and the enum that names its tags.
const OPTIONS: [(usize, &str); 2] = [(3, "Options"), (11, "Options2")];
const CUSTOM_OPTIONS: usize = 5;
const LARGE_CUSTOM_OPTIONS: [usize; 2] = [9, 10];

impl<'a> Reader<'a> {
    pub fn read_ops(&mut self, graph: GraphId, tables: Vector<'a, Table<'a>>) {
        for (index, table) in tables.entries().enumerate() {
            if self.model.ops.len() > MAX_OPS {
                break;
            }
            let op = table.map(|table| self.read_op(table));
            let is_damaged = self.damage.check(self.buffer, || format!("op {index}"));
            let Some(mut op) = op else { continue };
            if is_damaged || op.op_type == LOST_TYPE {
                op.mark_damaged();
            } else {
                op.lowering = lower::lower(&op, &self.model).unwrap_or(Lowering::Opaque);
            }
            let id = self.model.add_op(graph, op);
            self.model.op_mut(id).index = index as u32;
        }
    }

    fn read_op(&mut self, table: Table<'a>) -> Op {
        let mut op = self.op_of_type(table.scalar(OP_CODE));
        let [inputs, outputs] = [INPUTS, OUTPUTS].map(|slot| self.tensor_list(table, slot));
        CATALOG.connect(&mut op, inputs, outputs);
        // Ops have no names. A result's name lists the TensorFlow ops that were fused into it.
        let first_source = op.output(0).and_then(|id| self.buffer.copy_of(&self.model[id].name).split(';').next());
        op.scope = first_source.and_then(|name| name.rsplit_once('/')).map(|(scope, _)| scope.to_owned());

        let mut free_options = self.data(table, CUSTOM_OPTIONS, LARGE_CUSTOM_OPTIONS).unwrap_or_default();
        for (slot, tags) in OPTIONS {
            let Some((tag, options)) = table.union(slot) else { continue };
            let kind = CATALOG.member(tags, tag.into()).unwrap_or_default();
            CATALOG.add_attributes(kind, options, &mut op.attributes);
            if kind == "Composite" {
                op.variant = Some(options.text(0).into_owned().into()).filter(|name: &Label| !name.is_empty());
                free_options = options.vector::<u8>(2).bytes();
            }
        }
        self.link_subgraphs(&mut op);
        if !free_options.is_empty() && self.buffer.charge(free_options.len().min(1 << 14), table.position()).is_some() {
            let size = AttributeValue::Text(format!("{} bytes", free_options.len()).into());
            op.attributes.extend(
                custom::attributes(free_options).unwrap_or_else(|| vec![Attribute::new("custom_options", size)]),
            );
        }
        if let Some(activation) = lower::activation(Options(&op)) {
            op.notes.push(("activation".into(), activation.0.into()));
        }
        let storage = op.input_tensors().find_map(|id| self.storage_notes.get(&id));
        op.notes.extend(storage.map(|note| ("weights".into(), note.clone())));
        op
    }

    fn op_of_type(&mut self, index: u32) -> Op {
        let Some(code) = self.op_codes.get(index as usize) else {
            if index as usize >= self.op_codes.len() {
                self.damage.add(|| format!("op code {index} is used, but is not in the file"));
            }
            return Op::new(LOST_TYPE, "");
        };
        // Codes were one byte at first, and files fill in either field or both.
        let number = code.scalar::<i32>(3).max(code.scalar::<i8>(0).into());
        let op_type =
            CATALOG.member("Op", number.into()).map_or_else(|| format!("builtin {number}").into(), Label::from);
        let mut op = Op::new(op_type, "");
        op.notes.push(("version".into(), code.get::<i32>(2).unwrap_or(1).to_string()));
        if op.op_type == "CUSTOM" {
            let name = code.text(1).into_owned();
            let kind = if name.starts_with("Flex") { "TensorFlow op, run by the Flex delegate" } else { "custom op" };
            op.notes.push(("kind".into(), kind.into()));
            op.attributes.push(Attribute::new("custom_code", AttributeValue::Text(name.clone().into())));
            op.variant = (!name.is_empty()).then(|| name.into());
        }
        op
    }

    /// Every option that holds the position of a graph has `subgraph` in its name, after its role.
    fn link_subgraphs(&mut self, op: &mut Op) {
        for Attribute { name, value } in &op.attributes {
            let Some((role, _)) = name.split_once("subgraph") else { continue };
            let role = Some(role.trim_end_matches('_')).filter(|role| !role.is_empty()).unwrap_or("body");
            for &index in value.ints().unwrap_or_default() {
                match u32::try_from(index).ok().map(GraphId).filter(|id| id.index() < self.model.graphs.len()) {
                    Some(graph) => op.subgraphs.push((role.to_owned().into(), graph)),
                    None => self.damage.add(|| format!("subgraph {index} is used, but is not in the file")),
                }
            }
        }
    }
}
