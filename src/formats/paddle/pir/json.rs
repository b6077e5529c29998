//! PIR's JSON, parsed one op at a time into a compact form.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::super::assemble::UNREADABLE;
use crate::model::{Attribute, AttributeValue, DType};

#[derive(Deserialize)]
struct File {
    program: Program,
}

#[derive(Deserialize)]
struct Program {
    regions: Vec<Region>,
}

#[derive(Deserialize)]
struct Region {
    blocks: Vec<Block>,
}

#[derive(Default, Deserialize)]
pub struct Block {
    #[serde(default)]
    pub args: Vec<Definition>,
    pub ops: Vec<PirOp>,
}

/// A result of an op, or an argument of a block.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Definition {
    pub id: i64,
    pub value_type: ValueType,
}

pub enum ValueType {
    Dense(Option<DType>, Option<Vec<i64>>),
    /// A fixed number of tensors, which travel together from one op to the next.
    Vector(Vec<ValueType>),
    Array(Option<DType>),
    /// An optional result that the op does not give.
    Null,
    Other,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct PirOp {
    pub name: String,
    /// An id of 0 is an omitted operand.
    pub operands: Vec<i64>,
    pub results: Vec<Definition>,
    pub attributes: Vec<Attribute>,
    /// Whether a parameter's data is in the weights file.
    pub persistable: bool,
    pub blocks: Vec<Block>,
}

/// The main block or, from a damaged file, its ops up to the damage.
pub fn parse(text: &str) -> (Block, Option<serde_json::Error>) {
    match serde_json::from_str::<File>(text) {
        Ok(file) => {
            (file.program.regions.into_iter().flat_map(|region| region.blocks).next().unwrap_or_default(), None)
        }
        Err(error) => (Block { args: Vec::new(), ops: leading_ops(text) }, Some(error)),
    }
}

fn leading_ops(text: &str) -> Vec<PirOp> {
    let mut rest = text.split_once("\"ops\"").and_then(|(_, rest)| Some(rest.split_once('[')?.1));
    std::iter::from_fn(|| {
        let mut stream = serde_json::Deserializer::from_str(rest?).into_iter();
        let op = stream.next()?.ok()?;
        rest = rest?[stream.byte_offset()..].trim_start().strip_prefix(',');
        Some(op)
    })
    .collect()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A type's or an attribute's name, without its dialect.
fn kind(value: &Value) -> &str {
    value["#"].as_str().map_or("", |name| name.rsplit('.').next().unwrap_or(name))
}

/// Paddle takes `2.0` for 2, which is how some JSON tools write it back.
fn integer(value: &Value) -> Result<i64, String> {
    let whole = || value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64);
    value.as_i64().or_else(whole).ok_or_else(|| misplaced(value, "a whole number"))
}

fn misplaced(value: &Value, wanted: &str) -> String {
    format!("{:.40} stands where {wanted} should, in the op that ends", value.to_string())
}

impl TryFrom<Value> for PirOp {
    type Error = String;

    fn try_from(op: Value) -> Result<Self, String> {
        Self::read(&op)
    }
}

impl PirOp {
    fn read(op: &Value) -> Result<Self, String> {
        let block = |block: &Value| {
            let args = items(&block["args"]).map(Definition::read).try_collect()?;
            Ok::<_, String>(Block { args, ops: items(&block["ops"]).map(Self::read).try_collect()? })
        };
        let mut attributes = Vec::new();
        for entry in items(&op["A"]) {
            let Some(name) = entry["N"].as_str() else { continue };
            attributes.extend(attribute(&entry["AT"])?.map(|value| Attribute::new(name.to_owned(), value)));
        }
        // A parameter has a short form: its attributes are positional, and its one result is not in a list.
        let parameter_name = op["A"][3].as_str().map(|name| AttributeValue::Text(name.to_owned().into()));
        attributes.extend(parameter_name.map(|name| Attribute::new("parameter_name", name)));
        let single_result = Some(&op["O"]).filter(|result| result.is_object());
        Ok(Self {
            name: op["#"].as_str().unwrap_or(UNREADABLE).to_owned(),
            operands: items(&op["I"]).map(|operand| integer(&operand["%"])).try_collect()?,
            results: items(&op["O"]).chain(single_result).map(Definition::read).try_collect()?,
            attributes,
            persistable: op["OA"][0].as_f64() != Some(0.0),
            blocks: items(&op["regions"]).map(|region| block(&region["blocks"][0])).try_collect()?,
        })
    }
}

impl TryFrom<Value> for Definition {
    type Error = String;

    fn try_from(definition: Value) -> Result<Self, String> {
        Self::read(&definition)
    }
}

impl Definition {
    fn read(definition: &Value) -> Result<Self, String> {
        let id = integer(definition.get("#").unwrap_or(&definition["%"]))?;
        Ok(Self { id, value_type: value_type(&definition["TT"])? })
    }
}

fn value_type(value: &Value) -> Result<ValueType, String> {
    let data = &value["D"];
    Ok(match kind(value) {
        "t_dtensor" => {
            let dims = data[1].as_array().map(|dims| dims.iter().map(integer).try_collect()).transpose()?;
            ValueType::Dense(element_type(&data[0]), dims)
        }
        "t_vec" => ValueType::Vector(items(data).map(value_type).try_collect()?),
        "t_dense_tensor_array" => ValueType::Array(element_type(&data[0])),
        "NULL" => ValueType::Null,
        _ => ValueType::Other,
    })
}

fn element_type(value: &Value) -> Option<DType> {
    Some(match kind(value) {
        "t_bool" => DType::Bool,
        "t_i8" => DType::Int8,
        "t_ui8" => DType::Uint8,
        "t_i16" => DType::Int16,
        "t_i32" => DType::Int32,
        "t_i64" | "t_index" => DType::Int64,
        "t_f8e4m3fn" => DType::Float8E4M3,
        "t_f8e5m2" => DType::Float8E5M2,
        "t_bf16" => DType::Bfloat16,
        "t_f16" => DType::Float16,
        "t_f32" => DType::Float32,
        "t_f64" => DType::Float64,
        "t_c64" => DType::Complex64,
        "t_c128" => DType::Complex128,
        _ => return None,
    })
}

fn attribute(value: &Value) -> Result<Option<AttributeValue>, String> {
    let data = &value["D"];
    Ok(match kind(value) {
        "a_i32" | "a_i64" | "a_index" => Some(AttributeValue::Int(integer(data)?)),
        "a_intarray" => Some(AttributeValue::Ints(items(data).map(integer).try_collect()?)),
        "a_bool" => Some(AttributeValue::Bool(data.as_bool().ok_or_else(|| misplaced(data, "true or false"))?)),
        "a_f32" | "a_f64" => {
            // JSON has no spelling for infinity and NaN, so those come as text under a key of their own.
            let number = data.as_f64().or_else(|| value["VD"].as_str()?.parse().ok());
            Some(AttributeValue::Float(number.ok_or_else(|| misplaced(data, "a number"))?))
        }
        "a_array" => Some(list(items(data).map(attribute).flatten_ok().try_collect()?)),
        "a_scalar" if data[0].as_str().is_some_and(|dtype| dtype.contains("int")) => {
            Some(AttributeValue::Int(integer(&data[1])?))
        }
        "a_scalar" => plain(&data[1]),
        "a_place" => {
            let place = ["undefined", "cpu", "gpu", "gpu_pinned", "xpu"].get(integer(&data[0])? as usize);
            Some(AttributeValue::Text(place.copied().unwrap_or("custom").into()))
        }
        _ => plain(data),
    })
}

fn plain(value: &Value) -> Option<AttributeValue> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => AttributeValue::Bool(*flag),
        Value::Number(number) => {
            number.as_i64().map(AttributeValue::Int).or(number.as_f64().map(AttributeValue::Float))?
        }
        Value::String(text) => AttributeValue::Text(text.clone().into()),
        Value::Array(values) => list(values.iter().filter_map(plain).collect()),
        Value::Object(_) => AttributeValue::Text(value.to_string().into()),
    })
}

fn list(values: Vec<AttributeValue>) -> AttributeValue {
    let ints = values.iter().map(AttributeValue::int).collect::<Option<_>>().map(AttributeValue::Ints);
    let floats = || values.iter().map(AttributeValue::float).collect::<Option<_>>().map(AttributeValue::Floats);
    ints.or_else(floats).unwrap_or_else(|| AttributeValue::Texts(values.iter().map(ToString::to_string).collect()))
}
