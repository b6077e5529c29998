//! Decodes what can be decoded of a message that is cut short or damaged.

use bytes::Bytes;
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};

use super::proto::*;

/// One field of a message, as it lies in the file.
pub struct Field<'a> {
    pub tag: u32,
    pub wire_type: WireType,
    /// From its key to its end.
    pub whole: &'a [u8],
    /// Its value, or as much of it as there is.
    pub payload: &'a [u8],
    /// How far it runs past the end of the message.
    pub missing: u64,
}

/// The fields of a message, up to the first place where none starts.
pub fn fields(mut rest: &[u8]) -> impl Iterator<Item = Field<'_>> {
    std::iter::from_fn(move || {
        let mut value = rest;
        let (tag, wire_type) = decode_key(&mut value).ok()?;
        let length = match wire_type {
            WireType::Varint => value.iter().take(10).position(|byte| *byte < 0x80)? as u64 + 1,
            WireType::SixtyFourBit => 8,
            WireType::ThirtyTwoBit => 4,
            WireType::LengthDelimited => decode_varint(&mut value).ok()?,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let payload = &value[..length.min(value.len() as u64) as usize];
        let whole = rest.split_off(..rest.len() - value.len() + payload.len())?;
        Some(Field { tag, wire_type, whole, payload, missing: length - payload.len() as u64 })
    })
}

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
