//! Decodes what can be decoded of a message that is cut short or damaged.

use bytes::Bytes;
use prost::Message;
use prost::encoding::WireType;

use super::proto::*;
use crate::formats::protobuf::fields;

/// The first place where a message cannot be read.
pub struct Damage {
    /// The message from that place on.
    pub rest: Bytes,
    /// How many more bytes the field there would need, if that is the trouble.
    pub missing: u64,
}

/// A message that is of use even when incomplete.
pub trait Salvage: Message + Default {
    /// Takes the first part of a field that was cut.
    fn keep_cut(&mut self, _tag: u32, _part: Bytes) {}

    /// Every field that decodes.
    fn salvage(bytes: &Bytes) -> (Self, Option<Damage>) {
        if let Ok(message) = Self::decode(bytes.clone()) {
            return (message, None);
        }
        let (mut message, mut damage, mut offset) = (Self::default(), None, 0);
        for field in fields(bytes) {
            if field.missing > 0 && field.wire_type == WireType::LengthDelimited {
                message.keep_cut(field.tag, bytes.slice_ref(field.payload));
            }
            if field.missing > 0 || message.merge(bytes.slice_ref(field.whole)).is_err() {
                damage.get_or_insert_with(|| Damage { rest: bytes.slice(offset..), missing: field.missing });
            }
            offset += field.whole.len();
        }
        (message, damage.or_else(|| Some(Damage { rest: bytes.slice(offset..), missing: 0 })))
    }
}

impl Salvage for ModelProto {
    fn keep_cut(&mut self, tag: u32, part: Bytes) {
        if tag == 7 {
            self.graph.get_or_insert(part);
        }
    }
}

impl Salvage for GraphProto {
    fn keep_cut(&mut self, tag: u32, part: Bytes) {
        match tag {
            1 => self.nodes.push(part),
            5 => self.initializers.push(part),
            _ => {}
        }
    }
}

impl Salvage for NodeProto {
    fn keep_cut(&mut self, tag: u32, part: Bytes) {
        if tag == 5 {
            self.attributes.push(AttributeProto::salvage(&part).0);
        }
    }
}

impl Salvage for AttributeProto {
    fn keep_cut(&mut self, tag: u32, part: Bytes) {
        match tag {
            5 => self.tensor = Some(part),
            6 => self.graph = Some(part),
            _ => {}
        }
    }
}

impl Salvage for FunctionProto {}
impl Salvage for TensorProto {}
impl Salvage for SparseTensorProto {}
impl Salvage for ValueInfoProto {}
