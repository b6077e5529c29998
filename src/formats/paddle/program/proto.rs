//! The protobuf messages of a ProgramDesc. Names are bytes, so that one which is not UTF-8 costs only itself.

use bytes::Bytes;
use prost::Message;

pub const PROGRAM_BLOCK: u32 = 1;
pub const PROGRAM_VERSION: u32 = 4;
pub const BLOCK_VAR: u32 = 3;
pub const BLOCK_OP: u32 = 4;
pub const OP_ATTR: u32 = 4;

/// With its variables and ops left encoded.
#[derive(Message)]
pub struct Block {
    #[prost(int32, required, tag = "1")]
    pub index: i32,
    #[prost(int32, required, tag = "2")]
    pub parent: i32,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub vars: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub ops: Vec<Bytes>,
}

#[derive(Message)]
pub struct Version {
    #[prost(int64, tag = "1")]
    pub version: i64,
}

#[derive(Message)]
pub struct Op {
    #[prost(message, repeated, tag = "1")]
    pub inputs: Vec<Slot>,
    #[prost(message, repeated, tag = "2")]
    pub outputs: Vec<Slot>,
    #[prost(bytes = "bytes", tag = "3")]
    pub op_type: Bytes,
    #[prost(message, repeated, tag = "4")]
    pub attrs: Vec<Attr>,
}

#[derive(Message)]
pub struct Slot {
    #[prost(bytes = "bytes", tag = "1")]
    pub parameter: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub arguments: Vec<Bytes>,
}

#[derive(Message)]
pub struct Attr {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(int32, required, tag = "2")]
    pub kind: i32,
    #[prost(int32, optional, tag = "3")]
    pub i: Option<i32>,
    #[prost(float, tag = "4")]
    pub f: f32,
    #[prost(bytes = "bytes", tag = "5")]
    pub s: Bytes,
    #[prost(int32, repeated, tag = "6")]
    pub ints: Vec<i32>,
    #[prost(float, repeated, tag = "7")]
    pub floats: Vec<f32>,
    #[prost(bytes = "bytes", repeated, tag = "8")]
    pub strings: Vec<Bytes>,
    #[prost(bool, tag = "10")]
    pub b: bool,
    #[prost(bool, repeated, tag = "11")]
    pub bools: Vec<bool>,
    #[prost(int32, tag = "12")]
    pub block: i32,
    #[prost(int64, tag = "13")]
    pub long: i64,
    #[prost(int32, repeated, tag = "14")]
    pub blocks: Vec<i32>,
    #[prost(int64, repeated, tag = "15")]
    pub longs: Vec<i64>,
    #[prost(double, repeated, tag = "16")]
    pub doubles: Vec<f64>,
    #[prost(bytes = "bytes", tag = "17")]
    pub var: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "18")]
    pub vars: Vec<Bytes>,
    #[prost(double, tag = "19")]
    pub double: f64,
    #[prost(message, optional, tag = "20")]
    pub scalar: Option<Scalar>,
    #[prost(message, repeated, tag = "21")]
    pub scalars: Vec<Scalar>,
}

#[derive(Message)]
pub struct Scalar {
    #[prost(bool, tag = "2")]
    pub flag: bool,
    #[prost(int64, tag = "3")]
    pub int: i64,
    #[prost(double, optional, tag = "4")]
    pub real: Option<f64>,
}

#[derive(Message)]
pub struct Var {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(message, required, tag = "2")]
    pub var_type: VarType,
    #[prost(bool, tag = "3")]
    pub persistable: bool,
    #[prost(bool, tag = "4")]
    pub need_check_feed: bool,
}

#[derive(Message)]
pub struct VarType {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    #[prost(message, optional, tag = "3")]
    pub dense: Option<Dense>,
    #[prost(message, optional, tag = "4")]
    pub array: Option<Dense>,
}

#[derive(Message)]
pub struct Dense {
    #[prost(message, required, tag = "1")]
    pub tensor: TensorDesc,
    /// Never read, but a cut must write it back.
    #[prost(int32, tag = "2")]
    pub lod_level: i32,
}

#[derive(Message)]
pub struct TensorDesc {
    #[prost(int32, required, tag = "1")]
    pub data_type: i32,
    #[prost(int64, repeated, packed = "false", tag = "2")]
    pub dims: Vec<i64>,
}
