//! The FlatBuffers encoding of meta versions 1 and 2.

use std::borrow::Cow;
use std::sync::LazyLock;

use bytes::Buf;

use super::super::assemble::unreadable_op;
use super::super::desc::{self, Block, Kind, OpDesc, Slot, Var};
use super::super::params::take;
use super::{HEADER_BYTES, Param, Partial};
use crate::formats::cut_short;
use crate::formats::flatbuffer::{Buffer, Damage, Holds, Layouts, Table, Vector};
use crate::model::AttributeValue;

/// A program's blocks, its version and those of its ops.
static PROGRAM: LazyLock<Layouts> =
    LazyLock::new(|| Layouts::new(&[(0, Holds::List), (1, Holds::Table), (2, Holds::Table)], &[0, 1]));
/// An op's type, inputs, outputs and attributes.
static OP: LazyLock<Layouts> = LazyLock::new(|| {
    Layouts::new(&[(0, Holds::Text), (1, Holds::List), (2, Holds::List), (3, Holds::List)], &[0, 2, 3])
});
/// A parameter of an op, and the variables given for it.
static SLOT: LazyLock<Layouts> = LazyLock::new(|| Layouts::new(&[(0, Holds::Text), (1, Holds::List)], &[0]));

pub fn blocks(bytes: &[u8]) -> Partial<Block> {
    let buffer = Buffer::starting_at(bytes, HEADER_BYTES);
    let mut first = None;
    let mut is_damaged = || buffer.take_damage().inspect(|&damage| _ = first.get_or_insert(damage)).is_some();
    let mut block = |block: Table| {
        let vars = block.vector(2).iter().map(var).collect();
        let ops = recovered(block.vector(3), &OP).map(|table| {
            // A table that was recovered counts as damage to the file, but not to the op.
            is_damaged();
            let mut op = table.and_then(op).unwrap_or_else(unreadable_op);
            if is_damaged() {
                (op.attributes, op.is_damaged) = (Vec::new(), true);
            }
            op
        });
        Block { vars, ops: ops.collect() }
    };
    let program = buffer.root().or_else(|| buffer.deduce_root(&PROGRAM));
    let blocks = program.into_iter().flat_map(|program| program.vector::<Table>(0).entries());
    let blocks = blocks.map(|table| table.map(&mut block).unwrap_or_default()).collect();
    (blocks, fault(&buffer, first.or(buffer.take_damage())))
}

fn fault(buffer: &Buffer, damage: Option<Damage>) -> Option<String> {
    buffer.cut().or(damage.map(|damage| format!("is damaged: {damage}")))
}

/// Every place in a list, with the tables that have lost their field lists too.
fn recovered<'a>(list: Vector<'a, Table<'a>>, layouts: &'a Layouts) -> impl Iterator<Item = Option<Table<'a>>> {
    list.entries().enumerate().map(move |(index, table)| table.or_else(|| list.deduce(index, layouts, |_| true)))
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

fn op(op: Table) -> Option<OpDesc> {
    let slots = |slot| -> Vec<Slot> {
        recovered(op.vector(slot), &SLOT).flatten().map(|slot| (slot.text(0).into_owned(), texts(slot, 1))).collect()
    };
    let op_type = op.get::<Cow<str>>(0)?.into_owned();
    let mut desc = OpDesc { op_type, inputs: slots(1), outputs: slots(2), ..OpDesc::default() };
    for attr in op.vector::<Table>(3).iter() {
        if let Some(value) = attribute(attr) {
            desc.set_attribute(attr.text(0).into_owned(), value);
        }
    }
    Some(desc)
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
        // A scalar has no list of sizes, which is not the same as one that is lost.
        sizes: if tensor.has(2) { tensor.get::<Vector<i64>>(2)?.iter().collect() } else { Vec::new() },
        data: bytes.get(tensor.vector::<u8>(4).range())?,
    })
}

/// Meta version 1 has all the weights in one buffer.
pub fn combined_params(bytes: &[u8], start: usize) -> Partial<Param<'_>> {
    let buffer = Buffer::starting_at(bytes, start);
    let tables = buffer.root().into_iter().flat_map(|root| root.vector::<Table>(0).iter());
    let params = tables.filter_map(|table| param(bytes, table)).collect();
    (params, fault(&buffer, buffer.take_damage()))
}

/// Meta version 2 has a buffer for each weight, so that the runtime can load one at a time.
pub fn streamed_params(bytes: &[u8], start: usize) -> Partial<Param<'_>> {
    let mut params = Vec::new();
    let (mut offset, mut least) = (start, 0);
    let mut read_all = || {
        let mut rest = bytes.get(start.checked_add(2)?..)?;
        let reserved = rest.try_get_u16_le().ok()?;
        take(&mut rest, reserved.into())?;
        let header = rest.try_get_u16_le().ok()?;
        for _ in 0..take(&mut rest, header.into())?.try_get_u16_le().ok()? {
            offset = bytes.len() - rest.len();
            let length = rest.try_get_u32_le().ok()?;
            least = offset as u64 + 4 + u64::from(length);
            let mut record = take(&mut rest, length.into())?;
            let skip = record.try_get_u32_le().ok()?.checked_sub(4)?;
            take(&mut record, skip.into())?;
            params.push(param(record, Buffer::new(record).root()?)?);
        }
        Some(())
    };
    let damage = read_all().is_none().then(|| match least > bytes.len() as u64 {
        true => cut_short(bytes.len(), least),
        false => format!("is cut short or damaged after byte {offset}"),
    });
    (params, damage)
}
