//! Writes FlatBuffers from a tree of values, with no schema.

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset};

#[derive(Clone)]
pub enum Value {
    Byte(i8),
    Int(i32),
    Long(u64),
    Text(String),
    Bytes(Vec<u8>),
    Ints(Vec<i32>),
    Longs(Vec<i64>),
    Floats(Vec<f32>),
    /// Fields by slot.
    Table(Vec<(u16, Value)>),
    /// Tables or texts.
    List(Vec<Value>),
}

pub fn table(fields: impl IntoIterator<Item = (u16, Value)>) -> Value {
    Value::Table(fields.into_iter().collect())
}

pub fn text(text: &str) -> Value {
    Value::Text(text.into())
}

pub fn texts(texts: &[&str]) -> Value {
    Value::List(texts.iter().copied().map(text).collect())
}

pub fn ints(values: &[i32]) -> Value {
    Value::Ints(values.into())
}

pub fn write(root: &Value, signature: Option<&str>) -> Vec<u8> {
    let mut builder = FlatBufferBuilder::new();
    let root = write_referenced(&mut builder, root).expect("the root is a table");
    builder.finish(root, signature);
    builder.finished_data().to_vec()
}

/// None for a scalar, which is written within its table.
fn write_referenced(builder: &mut FlatBufferBuilder, value: &Value) -> Option<WIPOffset<UnionWIPOffset>> {
    Some(match value {
        Value::Byte(_) | Value::Int(_) | Value::Long(_) => return None,
        Value::Text(text) => builder.create_string(text).as_union_value(),
        Value::Bytes(values) => builder.create_vector(values).as_union_value(),
        Value::Ints(values) => builder.create_vector(values).as_union_value(),
        Value::Longs(values) => builder.create_vector(values).as_union_value(),
        Value::Floats(values) => builder.create_vector(values).as_union_value(),
        Value::List(items) => {
            let items: Vec<_> = items.iter().filter_map(|item| write_referenced(builder, item)).collect();
            builder.create_vector(&items).as_union_value()
        }
        Value::Table(fields) => {
            let offsets: Vec<_> = fields.iter().map(|(_, value)| write_referenced(builder, value)).collect();
            let start = builder.start_table();
            for ((slot, value), offset) in fields.iter().zip(offsets) {
                let slot = 4 + 2 * slot;
                match *value {
                    Value::Byte(value) => builder.push_slot_always(slot, value),
                    Value::Int(value) => builder.push_slot_always(slot, value),
                    Value::Long(value) => builder.push_slot_always(slot, value),
                    _ => builder.push_slot_always(slot, offset?),
                }
            }
            builder.end_table(start).as_union_value()
        }
    })
}
