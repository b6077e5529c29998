//! The protobuf messages of an ONNX file.
//!
//! Text is declared as bytes, because one name that is not UTF-8 would fail the whole decode. Graphs, nodes and tensors
//! stay encoded inside their parents, so that each is decoded, or given up on, by itself.

use bytes::Bytes;
use prost::Message;

pub(super) use crate::formats::text;
use crate::model::DType;

/// Each element type, at the position of its code less one.
const DTYPES: [DType; 28] = {
    use DType::*;
    [
        Float32,
        Uint8,
        Int8,
        Uint16,
        Int16,
        Int32,
        Int64,
        String,
        Bool,
        Float16,
        Float64,
        Uint32,
        Uint64,
        Complex64,
        Complex128,
        Bfloat16,
        Float8E4M3,
        Float8E4M3Uz,
        Float8E5M2,
        Float8E5M2Uz,
        Uint4,
        Int4,
        Float4E2M1,
        Float8E8M0,
        Uint2,
        Int2,
        Float6E2M3,
        Float6E3M2,
    ]
};

pub fn dtype_from_code(code: i64) -> Option<DType> {
    DTYPES.get(usize::try_from(code).ok()?.checked_sub(1)?).copied()
}

pub fn code_of_dtype(dtype: DType) -> Option<i64> {
    Some(DTYPES.iter().position(|&listed| listed == dtype)? as i64 + 1)
}

#[derive(Clone, Message)]
pub struct ModelProto {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(bytes = "bytes", tag = "2")]
    pub producer_name: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    pub producer_version: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    pub domain: Bytes,
    #[prost(int64, tag = "5")]
    pub model_version: i64,
    #[prost(bytes = "bytes", tag = "6")]
    pub doc_string: Bytes,
    #[prost(bytes = "bytes", optional, tag = "7")]
    pub graph: Option<Bytes>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata: Vec<Entry>,
    #[prost(bytes = "bytes", repeated, tag = "25")]
    pub functions: Vec<Bytes>,
}

#[derive(Clone, Message)]
pub struct OperatorSet {
    #[prost(bytes = "bytes", tag = "1")]
    pub domain: Bytes,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Clone, Message)]
pub struct Entry {
    #[prost(bytes = "bytes", tag = "1")]
    pub key: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub value: Bytes,
}

#[derive(Clone, Message)]
pub struct GraphProto {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub nodes: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "2")]
    pub name: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub initializers: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "10")]
    pub doc_string: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "11")]
    pub inputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "12")]
    pub outputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "13")]
    pub value_info: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "15")]
    pub sparse_initializers: Vec<Bytes>,
}

#[derive(Clone, Message)]
pub struct FunctionProto {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub inputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub outputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "6")]
    pub attribute_names: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "7")]
    pub nodes: Vec<Bytes>,
    #[prost(message, repeated, tag = "9")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(bytes = "bytes", tag = "10")]
    pub domain: Bytes,
    #[prost(message, repeated, tag = "11")]
    pub defaults: Vec<AttributeProto>,
    #[prost(bytes = "bytes", repeated, tag = "12")]
    pub value_info: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "13")]
    pub overload: Bytes,
}

#[derive(Clone, Message)]
pub struct NodeProto {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub inputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub outputs: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "3")]
    pub name: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    pub op_type: Bytes,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<AttributeProto>,
    #[prost(bytes = "bytes", tag = "6")]
    pub doc_string: Bytes,
    #[prost(bytes = "bytes", tag = "7")]
    pub domain: Bytes,
    #[prost(bytes = "bytes", tag = "8")]
    pub overload: Bytes,
    #[prost(message, repeated, tag = "9")]
    pub metadata: Vec<Entry>,
}

#[derive(Clone, Message)]
pub struct AttributeProto {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(float, optional, tag = "2")]
    pub float: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    pub int: Option<i64>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub text: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "5")]
    pub tensor: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "6")]
    pub graph: Option<Bytes>,
    #[prost(float, repeated, tag = "7")]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    pub ints: Vec<i64>,
    #[prost(bytes = "bytes", repeated, tag = "9")]
    pub texts: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "10")]
    pub tensors: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "11")]
    pub graphs: Vec<Bytes>,
    #[prost(message, optional, tag = "14")]
    pub value_type: Option<TypeProto>,
    #[prost(message, repeated, tag = "15")]
    pub value_types: Vec<TypeProto>,
    #[prost(int64, tag = "20")]
    pub kind: i64,
    #[prost(bytes = "bytes", tag = "21")]
    pub reference: Bytes,
    #[prost(bytes = "bytes", optional, tag = "22")]
    pub sparse_tensor: Option<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "23")]
    pub sparse_tensors: Vec<Bytes>,
}

/// A tensor without its lists of numbers, which decoding would copy.
#[derive(Clone, Message)]
pub struct TensorProto {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int64, tag = "2")]
    pub data_type: i64,
    #[prost(bytes = "bytes", repeated, tag = "6")]
    pub strings: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "8")]
    pub name: Bytes,
    #[prost(bytes = "bytes", optional, tag = "9")]
    pub raw_data: Option<Bytes>,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
    #[prost(int64, tag = "14")]
    pub data_location: i64,
}

/// The fields that [`TensorProto`] leaves out.
#[derive(Clone, Message)]
pub struct TensorNumbers {
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, tag = "5")]
    pub int32s: Vec<i64>,
    #[prost(int64, repeated, tag = "7")]
    pub int64s: Vec<i64>,
    #[prost(double, repeated, tag = "10")]
    pub doubles: Vec<f64>,
    #[prost(uint64, repeated, tag = "11")]
    pub uint64s: Vec<u64>,
}

#[derive(Clone, Message)]
pub struct SparseTensorProto {
    #[prost(bytes = "bytes", tag = "1")]
    pub values: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub indices: Bytes,
    #[prost(int64, repeated, tag = "3")]
    pub dims: Vec<i64>,
}

#[derive(Clone, Message)]
pub struct ValueInfoProto {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(message, optional, tag = "2")]
    pub value_type: Option<TypeProto>,
}

#[derive(Clone, Message)]
pub struct TypeProto {
    #[prost(message, optional, tag = "1")]
    pub tensor: Option<TensorType>,
    #[prost(message, optional, boxed, tag = "4")]
    pub sequence: Option<Box<ElementType>>,
    #[prost(message, optional, boxed, tag = "5")]
    pub map: Option<Box<MapType>>,
    #[prost(bytes = "bytes", optional, tag = "7")]
    pub opaque: Option<Bytes>,
    #[prost(message, optional, tag = "8")]
    pub sparse_tensor: Option<TensorType>,
    #[prost(message, optional, boxed, tag = "9")]
    pub optional: Option<Box<ElementType>>,
}

#[derive(Clone, Message)]
pub struct TensorType {
    #[prost(int64, tag = "1")]
    pub data_type: i64,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<ShapeProto>,
}

#[derive(Clone, Message)]
pub struct ElementType {
    #[prost(message, optional, boxed, tag = "1")]
    pub element: Option<Box<TypeProto>>,
}

#[derive(Clone, Message)]
pub struct MapType {
    #[prost(int64, tag = "1")]
    pub key_type: i64,
    #[prost(message, optional, boxed, tag = "2")]
    pub value: Option<Box<TypeProto>>,
}

#[derive(Clone, Message)]
pub struct ShapeProto {
    #[prost(message, repeated, tag = "1")]
    pub dims: Vec<Dimension>,
}

#[derive(Clone, Message)]
pub struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub size: Option<i64>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub name: Option<Bytes>,
}
