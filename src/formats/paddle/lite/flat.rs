//! The FlatBuffers encoding of meta versions 1 and 2.

use std::borrow::Cow;

use bytes::Buf;

use super::super::assemble::unreadable_op;
use super::super::desc::{self, Block, Kind, OpDesc, Slot, Var};
use super::super::params::take;
use super::{HEADER_BYTES, Param, Partial};
use crate::formats::flatbuffer::{Buffer, Table};
use crate::model::AttributeValue;

pub fn blocks(bytes: &[u8]) -> Partial<Block> {
    let buffer = Buffer::starting_at(bytes, HEADER_BYTES);
    let blocks = buffer.root().into_iter().flat_map(|program| program.vector::<Table>(0).entries());
    let blocks = blocks.map(|table| table.map(block).unwrap_or_default()).collect();
    (blocks, buffer.take_damage().map(|damage| damage.to_string()))
}

fn block(block: Table) -> Block {
    Block {
        vars: block.vector(2).iter().map(var).collect(),
        ops: block.vector(3).entries().map(|table| table.map_or_else(unreadable_op, op)).collect(),
    }
}

fn var(var: Table) -> Var {
    let var_type = var.table(1);
    let tensor = var_type.and_then(|var_type| var_type.table(2)?.table(0));
    Var {
        name: var.text(0).into_owned(),
        kind: var_type.map_or(Kind::Dense, |var_type| Kind::from_code(var_type.scalar(0))),
        persistable: var.scalar(2),
        fed: false,
        dtype: tensor.and_then(|tensor| desc::dtype(tensor.scalar::<i32>(0))),
        dims: tensor.map(|tensor| tensor.ints::<i64>(1)),
    }
}

fn texts(table: Table, slot: usize) -> Vec<String> {
    table.vector::<Cow<str>>(slot).iter().map(Cow::into_owned).collect()
}

fn op(op: Table) -> OpDesc {
    let slots = |slot| -> Vec<Slot> {
        op.vector::<Table>(slot).iter().map(|slot| (slot.text(0).into_owned(), texts(slot, 1))).collect()
    };
    let mut desc =
        OpDesc { op_type: op.text(0).into_owned(), inputs: slots(1), outputs: slots(2), ..OpDesc::default() };
    for attr in op.vector::<Table>(3).iter() {
        if let Some(value) = attribute(attr) {
            desc.set_attribute(attr.text(0).into_owned(), value);
        }
    }
    desc
}

fn attribute(attr: Table) -> Option<AttributeValue> {
    use AttributeValue::*;
    Some(match attr.scalar::<i32>(1) {
        0 => Int(attr.scalar::<i32>(2).into()),
        1 => Float(attr.scalar::<f32>(3).into()),
        2 => Text(attr.text(4).into_owned().into()),
        3 => Ints(attr.ints::<i32>(5)),
        4 => Floats(attr.vector::<f32>(6).iter().map(f64::from).collect()),
        5 => Texts(texts(attr, 7)),
        6 => Bool(attr.scalar(8)),
        7 => Ints(attr.ints::<bool>(9)),
        8 => Int(attr.scalar::<i32>(10).into()),
        9 => Int(attr.scalar(11)),
        10 => Ints(attr.ints::<i32>(12)),
        11 => Ints(attr.ints::<i64>(13)),
        12 => Floats(attr.vector(15).iter().collect()),
        15 => Float(attr.scalar(14)),
        _ => return None,
    })
}

fn param<'a>(bytes: &'a [u8], param: Table) -> Option<Param<'a>> {
    let (_, tensor) = param.union(2)?;
    Some(Param {
        name: param.text(1).into_owned(),
        dtype: desc::dtype(tensor.scalar::<i32>(3)),
        sizes: tensor.ints::<i64>(2),
        data: bytes.get(tensor.vector::<u8>(4).range())?,
    })
}

/// Meta version 1 has all the weights in one buffer.
pub fn combined_params(bytes: &[u8], start: usize) -> Partial<Param<'_>> {
    let buffer = Buffer::starting_at(bytes, start);
    let tables = buffer.root().into_iter().flat_map(|root| root.vector::<Table>(0).iter());
    let params = tables.filter_map(|table| param(bytes, table)).collect();
    (params, buffer.take_damage().map(|damage| format!("damaged at byte {}", damage.offset)))
}

/// Meta version 2 has a buffer for each weight, so that the runtime can load one at a time.
pub fn streamed_params(bytes: &[u8], start: usize) -> Partial<Param<'_>> {
    let mut params = Vec::new();
    let mut offset = start;
    let mut read_all = || {
        let mut rest = bytes.get(start.checked_add(2)?..)?;
        let reserved = rest.try_get_u16_le().ok()?;
        take(&mut rest, reserved.into())?;
        let header = rest.try_get_u16_le().ok()?;
        for _ in 0..take(&mut rest, header.into())?.try_get_u16_le().ok()? {
            offset = bytes.len() - rest.len();
            let length = rest.try_get_u32_le().ok()?;
            let mut record = take(&mut rest, length.into())?;
            let skip = record.try_get_u32_le().ok()?.checked_sub(4)?;
            take(&mut record, skip.into())?;
            params.push(param(record, Buffer::new(record).root()?)?);
        }
        Some(())
    };
    let damage = read_all().is_none().then(|| format!("cut short or damaged after byte {offset}"));
    (params, damage)
}
