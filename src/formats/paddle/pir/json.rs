//! PIR's JSON, parsed one op at a time into a compact form.

use serde::Deserialize;
use serde_json::Value;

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
#[serde(from = "Value")]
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
#[serde(from = "Value")]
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

impl From<Value> for PirOp {
    fn from(op: Value) -> Self {
        Self::from(&op)
    }
}

impl From<&Value> for PirOp {
    fn from(op: &Value) -> Self {
        let block = |block: &Value| Block {
            args: items(&block["args"]).map(Definition::from).collect(),
            ops: items(&block["ops"]).map(Self::from).collect(),
        };
        let named = |entry: &Value| Some(Attribute::new(entry["N"].as_str()?.to_owned(), attribute(&entry["AT"])?));
        // A parameter has a short form: its attributes are positional, and its one result is not in a list.
        let parameter_name = op["A"][3].as_str().map(|name| AttributeValue::Text(name.to_owned().into()));
        let single_result = Some(&op["O"]).filter(|result| result.is_object());
        Self {
            name: op["#"].as_str().unwrap_or("(unreadable)").to_owned(),
            operands: items(&op["I"]).map(|operand| operand["%"].as_i64().unwrap_or(0)).collect(),
            results: items(&op["O"]).chain(single_result).map(Definition::from).collect(),
            attributes: (items(&op["A"]).filter_map(named))
                .chain(parameter_name.map(|name| Attribute::new("parameter_name", name)))
                .collect(),
            persistable: op["OA"][0] != 0,
            blocks: items(&op["regions"]).map(|region| block(&region["blocks"][0])).collect(),
        }
    }
}

impl From<Value> for Definition {
    fn from(definition: Value) -> Self {
        Self::from(&definition)
    }
}

impl From<&Value> for Definition {
    fn from(definition: &Value) -> Self {
        let id = definition["%"].as_i64().or(definition["#"].as_i64()).unwrap_or(0);
        Self { id, value_type: value_type(&definition["TT"]) }
    }
}

fn value_type(value: &Value) -> ValueType {
    let data = &value["D"];
    match kind(value) {
        "t_dtensor" => {
            let dims = data[1].as_array().and_then(|dims| dims.iter().map(Value::as_i64).collect());
            ValueType::Dense(element_type(&data[0]), dims)
        }
        "t_vec" => ValueType::Vector(items(data).map(value_type).collect()),
        "t_dense_tensor_array" => ValueType::Array(element_type(&data[0])),
        "NULL" => ValueType::Null,
        _ => ValueType::Other,
    }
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

fn attribute(value: &Value) -> Option<AttributeValue> {
    let data = &value["D"];
    match kind(value) {
        // JSON has no spelling for infinity and NaN, so those come as text under a key of their own.
        "a_f32" | "a_f64" => data.as_f64().or_else(|| value["VD"].as_str()?.parse().ok()).map(AttributeValue::Float),
        "a_array" => Some(list(items(data).filter_map(attribute).collect())),
        "a_scalar" => plain(&data[1]),
        "a_place" => {
            let place = ["undefined", "cpu", "gpu", "gpu_pinned", "xpu"].get(usize::try_from(data[0].as_u64()?).ok()?);
            Some(AttributeValue::Text(place.copied().unwrap_or("custom").into()))
        }
        _ => plain(data),
    }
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
