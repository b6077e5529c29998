//! Writes part of a ProgramDesc as a model of its own. Ops and variables are copied from the file byte for byte.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use itertools::Itertools;
use prost::Message;
use prost::encoding::bytes as field;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::desc;
use super::super::params;
use super::proto;
use crate::formats::{Boundary, Content, Cut, Source, protobuf};
use crate::model::{Constant, Model, TensorId};

pub fn write(model: &Model, cut: &Cut, path: &Path) -> Result<Vec<(PathBuf, Content)>, String> {
    let source = Source::open(&model.path).map_err(|error| format!("the model cannot be read again: {error}"))?;
    let (blocks, trailer): (Vec<_>, Vec<_>) =
        protobuf::fields(source.bytes()).partition(|field| field.tag == proto::PROGRAM_BLOCK);
    let mut blocks: Vec<_> = blocks.iter().map(|field| Block::read(field.payload)).try_collect()?;
    let main = blocks.first_mut().filter(|main| main.ops.len() == model.main().ops.len()).ok_or(CHANGED)?;

    main.ops = cut.ops.iter().map(|&op| main.ops[model[op].index as usize].clone()).collect();
    check_names(model, cut, main)?;
    main.add_ends(model, cut)?;
    drop_unused(&mut blocks)?;

    let mut program = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        field::encode(proto::PROGRAM_BLOCK, &block.encode(index, cut.strip_weights), &mut program);
    }
    program.extend(trailer.iter().flat_map(|field| field.whole));

    let names: BTreeSet<_> = blocks.iter().flat_map(|block| block.vars.values()).filter_map(weight_name).collect();
    let by_name: FxHashMap<_, _> = model.tensor_ids().rev().map(|id| (model[id].name.as_str(), id)).collect();
    let weights: Vec<_> = names.iter().map(|name| by_name.get(name.as_str()).copied().ok_or(CHANGED)).try_collect()?;
    let mut files = vec![(path.to_owned(), program.into())];
    // A graph that came without its weights is cut without them.
    if !weights.is_empty() && !model.files.is_empty() {
        files.push((params::path_for(path), params::write(model, &weights, cut.strip_weights)?));
    }
    Ok(files)
}

const CHANGED: &str = "the model file is damaged, or has changed since it was opened";

/// Tensors that share a variable must not be needed at the same time, as they can be at the ends of a cut.
fn check_names(model: &Model, cut: &Cut, main: &Block) -> Result<(), String> {
    let variable = |tensor: TensorId| main.variable(&model[tensor].name);
    let mut held: FxHashMap<_, _> = cut.inputs.iter().map(|end| (variable(end.tensor), end.tensor)).collect();
    let check = |held: &FxHashMap<&str, TensorId>, tensor: TensorId| match held.get(variable(tensor)) {
        Some(&other) if other != tensor => Err(format!(
            "{} and {} are one variable in the file, so the cut cannot keep both; end it at other tensors",
            model[tensor].name, model[other].name
        )),
        _ => Ok(()),
    };
    for &op in &cut.ops {
        model[op].input_tensors().try_for_each(|tensor| check(&held, tensor))?;
        held.extend(model[op].output_tensors().map(|tensor| (variable(tensor), tensor)));
    }
    cut.outputs.iter().try_for_each(|end| check(&held, end.tensor))
}

/// Empties the blocks that no op runs any more, which keeps the numbers of the rest, and drops unused variables.
fn drop_unused(blocks: &mut [Block]) -> Result<(), String> {
    let (mut pending, mut running, mut names) = (vec![0], FxHashSet::from_iter([0]), FxHashSet::default());
    while let Some(index) = pending.pop() {
        for body in &blocks.get(index).ok_or(CHANGED)?.ops {
            let op = super::op(proto::Op::decode(body.clone()).map_err(|_| CHANGED)?);
            pending.extend(op.sub_block().filter(|&inner| running.insert(inner)));
            names.extend(op.inputs.into_iter().chain(op.outputs).flat_map(|(_, names)| names));
        }
    }
    for (index, block) in blocks.iter_mut().enumerate() {
        block.vars.retain(|name, _| running.contains(&index) && names.contains(name));
        block.ops.retain(|_| running.contains(&index));
    }
    Ok(())
}

fn weight_name(body: &Bytes) -> Option<String> {
    Some(super::var(proto::Var::decode(body.clone()).ok()?)).filter(desc::Var::is_weight).map(|var| var.name)
}

struct Block {
    parent: i32,
    vars: BTreeMap<String, Bytes>,
    ops: Vec<Bytes>,
}

impl Block {
    fn read(body: &[u8]) -> Result<Self, &'static str> {
        let proto::Block { parent, vars, ops, .. } = proto::Block::decode(body).map_err(|_| CHANGED)?;
        let named = |body: Bytes| Ok((super::text(&proto::Var::decode(body.clone()).map_err(|_| CHANGED)?.name), body));
        Ok(Self { parent, vars: vars.into_iter().map(named).collect::<Result<_, &str>>()?, ops })
    }

    fn encode(&self, index: usize, strip: bool) -> Vec<u8> {
        let ops = self.ops.iter().map(|op| if strip { stripped(op) } else { op.clone() }).collect();
        let vars = self.vars.values().cloned().collect();
        proto::Block { index: index as i32, parent: self.parent, vars, ops }.encode_to_vec()
    }

    /// The variable that holds a tensor: `x` for `x#2`.
    fn variable<'n>(&self, tensor: &'n str) -> &'n str {
        tensor.rsplit_once('#').filter(|_| !self.vars.contains_key(tensor)).map_or(tensor, |(name, _)| name)
    }

    fn add_ends(&mut self, model: &Model, cut: &Cut) -> Result<(), String> {
        for (name, kind) in [("feed", desc::FEED_LIST), ("fetch", desc::FETCH_LIST)] {
            let var_type = proto::VarType { kind, dense: None, array: None };
            let var = proto::Var { name: name.into(), var_type, persistable: true, need_check_feed: false };
            self.vars.insert(name.into(), var.encode_to_vec().into());
        }
        for (col, end) in cut.outputs.iter().enumerate() {
            let name = self.declare(model, end, false)?;
            self.ops.push(end_op("fetch", name, "fetch".into(), col));
        }
        let feeds = cut
            .inputs
            .iter()
            .enumerate()
            .map(|(col, end)| self.declare(model, end, true).map(|name| end_op("feed", "feed".into(), name, col)));
        let feeds: Vec<_> = feeds.try_collect()?;
        self.ops.splice(..0, feeds);
        Ok(())
    }

    /// Gives the variable at an end its inferred type, and returns its name.
    fn declare(&mut self, model: &Model, end: &Boundary, is_input: bool) -> Result<Bytes, String> {
        let name = self.variable(&model[end.tensor].name);
        let body = self.vars.get_mut(name).ok_or_else(|| format!("the file does not declare {name}"))?;
        let mut var = proto::Var::decode(body.clone()).map_err(|_| CHANGED)?;
        let dense = var.var_type.dense.as_mut().filter(|_| var.var_type.kind == desc::DENSE);
        let tensor = &mut dense.ok_or_else(|| format!("{name} is not a tensor, so the cut cannot end there"))?.tensor;
        tensor.data_type = end.dtype.and_then(desc::dtype_code).unwrap_or(tensor.data_type);
        if let Some(shape) = &end.shape {
            tensor.dims = shape.iter().map(|dim| dim.fixed().unwrap_or(-1)).collect();
        }
        var.need_check_feed |= is_input;
        var.persistable &= !is_input;
        *body = var.encode_to_vec().into();
        Ok(var.name)
    }
}

fn end_op(op_type: &'static str, from: Bytes, to: Bytes, col: usize) -> Bytes {
    let slot = |parameter: &'static str, name| vec![proto::Slot { parameter: parameter.into(), arguments: vec![name] }];
    let attrs = vec![proto::Attr { name: "col".into(), i: Some(col as i32), ..proto::Attr::default() }];
    proto::Op { op_type: op_type.into(), inputs: slot("X", from), outputs: slot("Out", to), attrs }
        .encode_to_vec()
        .into()
}

/// The op without its stack trace, which quotes the author's code, and with zeros for a large table that it holds.
fn stripped(op: &Bytes) -> Bytes {
    let mut bytes = Vec::new();
    for protobuf::Field { tag, whole, payload, .. } in protobuf::fields(op) {
        match proto::Attr::decode(payload).ok().filter(|_| tag == proto::OP_ATTR) {
            Some(attr) if attr.name == "op_callstack" => {}
            Some(mut attr) if attr.name == "fp32_values" && 4 * attr.floats.len() > Constant::INLINE_BYTES => {
                attr.floats.fill(0.0);
                field::encode(tag, &attr.encode_to_vec(), &mut bytes);
            }
            _ => bytes.extend(whole),
        }
    }
    bytes.into()
}
