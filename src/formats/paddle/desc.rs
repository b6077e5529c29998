//! A program as ProgramDesc and Paddle Lite both describe it: blocks of variables, and ops that name them.

use crate::model::{Attribute, AttributeValue, DType, Label};

#[derive(Default)]
pub struct Block {
    pub vars: Vec<Var>,
    pub ops: Vec<OpDesc>,
}

pub struct Var {
    pub name: String,
    pub kind: Kind,
    pub persistable: bool,
    /// Declared as an input, which matters in a program saved without `feed` ops.
    pub fed: bool,
    pub dtype: Option<DType>,
    pub dims: Option<Vec<i64>>,
}

impl Var {
    pub fn is_weight(&self) -> bool {
        self.persistable && self.kind == Kind::Dense
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Dense,
    Array,
    /// The runtime's own holders: the feed and fetch lists, and the scopes of sub-blocks.
    Plumbing,
    Other,
}

impl Kind {
    pub fn from_code(code: i32) -> Self {
        match code {
            DENSE => Self::Dense,
            13 => Self::Array,
            FEED_LIST | FETCH_LIST | 11 => Self::Plumbing,
            _ => Self::Other,
        }
    }
}

pub const DENSE: i32 = 7;
pub const FEED_LIST: i32 = 9;
pub const FETCH_LIST: i32 = 10;

/// A parameter of an op, and the variables given for it.
pub type Slot = (String, Vec<String>);

#[derive(Default)]
pub struct OpDesc {
    pub op_type: String,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
    pub attributes: Vec<Attribute>,
    pub notes: Vec<(Label, String)>,
    pub scope: Option<String>,
    /// Its attributes could not be read.
    pub is_damaged: bool,
}

impl OpDesc {
    pub fn attribute(&self, name: &str) -> Option<&AttributeValue> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    pub fn sub_block(&self) -> Option<usize> {
        usize::try_from(self.attribute("sub_block")?.int()?).ok()
    }

    /// Files an attribute, leaving out the bookkeeping that the Python front end puts on every op.
    pub fn set_attribute(&mut self, name: String, value: AttributeValue) {
        let value = match (name.as_str(), value) {
            ("op_role" | "op_role_var" | "op_device" | "op_callstack" | "with_quant_attr", _) => return,
            ("op_namescope", value) => {
                self.scope = value.text().filter(|scope| *scope != "/").map(str::to_owned);
                return;
            }
            ("dtype" | "in_dtype" | "out_dtype", AttributeValue::Int(code)) => {
                dtype(code).map_or(AttributeValue::Int(code), |dtype| AttributeValue::Text(dtype.name().into()))
            }
            (_, value) => value,
        };
        self.attributes.push(Attribute::new(name, value));
    }
}

const DTYPES: [(i32, DType); 14] = [
    (0, DType::Bool),
    (1, DType::Int16),
    (2, DType::Int32),
    (3, DType::Int64),
    (4, DType::Float16),
    (5, DType::Float32),
    (6, DType::Float64),
    (20, DType::Uint8),
    (21, DType::Int8),
    (22, DType::Bfloat16),
    (23, DType::Complex64),
    (24, DType::Complex128),
    (32, DType::Float8E4M3),
    (33, DType::Float8E5M2),
];

pub fn dtype_code(dtype: DType) -> Option<i32> {
    DTYPES.iter().find(|(_, known)| *known == dtype).map(|&(code, _)| code)
}

pub fn dtype(code: impl Into<i64>) -> Option<DType> {
    let code = code.into();
    DTYPES.iter().find(|(known, _)| i64::from(*known) == code).map(|&(_, dtype)| dtype)
}
