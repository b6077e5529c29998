//! Reads a ProgramDesc one variable and one op at a time, so that damage costs only what it touches.

pub mod cut;
pub mod proto;

use bytes::Bytes;
use prost::Message;
use prost::encoding::decode_varint;

use super::desc::{self, Block, Kind, OpDesc, Var};
use super::lower::{self, Dialect};
use super::{assemble, params};
use crate::formats::{Source, protobuf, text, within_limit};
use crate::model::{AttributeValue, Builder, Model, Problem, Version};

/// A program starts with block 0: its index, its parent's, and then a variable or an op.
pub fn recognise(bytes: &[u8]) -> bool {
    let Some(mut block) = bytes.strip_prefix(&[0x0a]) else { return false };
    let Some(mut rest) = decode_varint(&mut block).ok().and_then(|_| block.strip_prefix(&[0x08, 0, 0x10])) else {
        return false;
    };
    matches!(decode_varint(&mut rest), Ok(0 | u64::MAX)) && matches!(rest.first(), Some(0x1a | 0x22))
}

pub fn read(source: &Source) -> Result<Model, String> {
    let mut reader = Reader { source, damage: None, is_cut: false, ops: 0 };
    let (mut blocks, mut version) = (Vec::new(), None);
    for (field, body) in reader.fields(source.bytes()) {
        match field {
            proto::PROGRAM_BLOCK => blocks.push(reader.block(&body)?),
            proto::PROGRAM_VERSION => version = reader.decode(body, "the version").and_then(release),
            _ => {}
        }
    }
    if reader.is_cut {
        reader.damage.get_or_insert(format!("it is cut short at byte {}", source.bytes().len()));
    }
    if blocks.first().is_none_or(|block| block.ops.is_empty()) {
        return Err(reader.damage.map_or("is a Paddle program with no ops".into(), |at| format!("has no ops: {at}")));
    }

    let mut builder = Builder::new(super::PROGRAM.id);
    builder.writer_version = version;
    builder.description = version.map_or("Paddle".into(), |version| format!("Paddle {version}"));
    builder.add_property("Paddle version", version.map_or("not recorded".into(), |version| version.to_string()));
    builder.problems.extend(reader.damage.map(|at| Problem::damaged(format!("Part of the program is lost: {at}."))));
    let weights = assemble::build(&mut builder, blocks);
    params::attach(&mut builder, source, &weights);
    let dialect = Dialect::of_program(&builder);
    lower::all(&mut builder, dialect);
    Ok(builder.finish())
}

/// Builds without a release number write 0.
fn release(proto::Version { version }: proto::Version) -> Option<Version> {
    let number = u32::try_from(version).ok().filter(|&number| number > 0)?;
    Some(Version(number / 1_000_000, number / 1000 % 1000, number % 1000))
}

struct Reader<'a> {
    source: &'a Source,
    /// The first place that could not be read.
    damage: Option<String>,
    is_cut: bool,
    ops: usize,
}

impl Reader<'_> {
    fn offset(&self, slice: &[u8]) -> usize {
        slice.as_ptr().addr().saturating_sub(self.source.bytes().as_ptr().addr()).min(self.source.bytes().len())
    }

    fn decode<M: Message + Default>(&mut self, body: Bytes, what: &str) -> Option<M> {
        let offset = self.offset(&body);
        let message = M::decode(body).ok();
        if message.is_none() {
            self.damage.get_or_insert_with(|| format!("{what} at byte {offset} cannot be read"));
        }
        message
    }

    /// The tag and body of each field. Of those that are cut short, only a block is of use.
    fn fields(&mut self, message: &Bytes) -> Vec<(u32, Bytes)> {
        let is_program = message.len() == self.source.bytes().len();
        let (mut found, mut rest) = (Vec::new(), &message[..]);
        for field in protobuf::fields(message).filter(|field| field.missing == 0 || is_program) {
            found.push((field.tag, message.slice_ref(field.payload)));
            rest = &rest[field.whole.len()..];
            self.is_cut |= field.missing > 0;
        }
        if !rest.is_empty() {
            let offset = self.offset(rest);
            self.damage.get_or_insert_with(|| format!("it is cut short or damaged after byte {offset}"));
        }
        found
    }

    fn block(&mut self, body: &Bytes) -> Result<Block, String> {
        let mut block = Block::default();
        for (tag, body) in self.fields(body) {
            match tag {
                proto::BLOCK_VAR => block.vars.extend(self.decode(body, "the variable").map(var)),
                proto::BLOCK_OP => {
                    // An unreadable op keeps its place, so that the rest are numbered as the runtime numbers them.
                    block.ops.push(self.decode(body, "the op").map_or_else(assemble::unreadable_op, op));
                    self.ops += 1;
                }
                _ => {}
            }
            within_limit(self.ops)?;
        }
        Ok(block)
    }
}

fn texts(list: &[Bytes]) -> Vec<String> {
    list.iter().map(|name| text(name)).collect()
}

pub fn var(var: proto::Var) -> Var {
    let tensor = var.var_type.dense.or(var.var_type.array).map(|dense| dense.tensor);
    Var {
        name: text(&var.name),
        kind: Kind::from_code(var.var_type.kind),
        persistable: var.persistable,
        fed: var.need_check_feed,
        dtype: tensor.as_ref().and_then(|tensor| desc::dtype(tensor.data_type)),
        dims: tensor.map(|tensor| tensor.dims),
    }
}

pub fn op(op: proto::Op) -> OpDesc {
    let slots = |slots: &[proto::Slot]| slots.iter().map(|s| (text(&s.parameter), texts(&s.arguments))).collect();
    let mut desc = OpDesc {
        op_type: text(&op.op_type),
        inputs: slots(&op.inputs),
        outputs: slots(&op.outputs),
        ..OpDesc::default()
    };
    for attr in op.attrs {
        let name = text(&attr.name);
        if name == "op_callstack" {
            desc.notes.extend(users_frame(&attr.strings).map(|frame| ("defined at".into(), frame)));
            continue;
        }
        // Such an attribute is an edge of the graph that no input slot shows.
        match attr.kind {
            13 => desc.inputs.push((name.clone(), vec![text(&attr.var)])),
            14 => desc.inputs.push((name.clone(), texts(&attr.vars))),
            _ => {}
        }
        if let Some(value) = attribute(attr) {
            desc.set_attribute(name, value);
        }
    }
    desc
}

/// The innermost line of a Python stack trace that lies outside Paddle itself.
fn users_frame(trace: &[Bytes]) -> Option<String> {
    trace.iter().rev().find_map(|line| {
        let frame = str::from_utf8(line).ok()?.trim_start().strip_prefix("File ")?.lines().next()?;
        let is_paddle = ["-packages/paddle/", "-packages\\paddle\\"].iter().any(|folder| frame.contains(folder));
        (!is_paddle).then(|| frame.replace('"', ""))
    })
}

fn attribute(attr: proto::Attr) -> Option<AttributeValue> {
    use AttributeValue::*;
    let whole = |scalar: &proto::Scalar| if scalar.flag { 1 } else { scalar.int };
    Some(match attr.kind {
        0 => Int(attr.i.unwrap_or_default().into()),
        1 => Float(attr.f.into()),
        2 => Text(text(&attr.s).into()),
        3 => Ints(attr.ints.into_iter().map(i64::from).collect()),
        4 => Floats(attr.floats.into_iter().map(f64::from).collect()),
        5 => Texts(texts(&attr.strings)),
        6 => Bool(attr.b),
        7 => Ints(attr.bools.into_iter().map(i64::from).collect()),
        8 => Int(attr.block.into()),
        9 => Int(attr.long),
        10 => Ints(attr.blocks.into_iter().map(i64::from).collect()),
        11 => Ints(attr.longs),
        12 => Floats(attr.doubles),
        13 => Text(text(&attr.var).into()),
        14 => Texts(texts(&attr.vars)),
        15 => Float(attr.double),
        16 => attr.scalar.map(|scalar| scalar.real.map_or(Int(whole(&scalar)), Float))?,
        17 if attr.scalars.iter().all(|scalar| scalar.real.is_none()) => Ints(attr.scalars.iter().map(whole).collect()),
        17 => Floats(attr.scalars.iter().map(|scalar| scalar.real.unwrap_or(whole(scalar) as f64)).collect()),
        _ => return None,
    })
}
