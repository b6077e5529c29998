//! Walks the fields of a protobuf message, which may be cut short, without decoding them.

use prost::encoding::{WireType, decode_key, decode_varint};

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
