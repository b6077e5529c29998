//! Reads the options of custom and composite ops: a FlexBuffers map of numbers, text and lists.

use bytes::Buf;

use crate::formats::text;
use crate::model::{Attribute, AttributeValue};

/// Entries may share their data, so only this much of a map, a text or a list is read.
const MAX_ENTRIES: usize = 64;
const MAX_LENGTH: usize = 256;

const INT: u8 = 1;
const UINT: u8 = 2;
const FLOAT: u8 = 3;
const TEXT: u8 = 5;
const MAP: u8 = 9;
const LIST: u8 = 10;
const INTS: u8 = 11;
const FLOATS: u8 = 13;
const BOOL: u8 = 26;

/// None where the bytes are not such a map: an op may keep anything in them.
pub fn attributes(bytes: &[u8]) -> Option<Vec<Attribute>> {
    let &[ref rest @ .., tag, width] = bytes else { return None };
    let root = Value { bytes, at: rest.len().checked_sub(width.into())?, width: width.into(), tag };
    let (map, length) = root.content().filter(|_| root.kind() == MAP)?;
    let keys = Value { at: map.at.checked_sub(3 * map.width)?, ..map };
    let keys = Value { at: keys.target()?, width: keys.step(1).unsigned()?, ..keys };
    // Real options share little, so they decode to about as many items as they have bytes.
    let mut items_left = 4 * bytes.len();
    let entry = |index| {
        let key = bytes.get(keys.step(index).target()?..)?;
        let key: Vec<_> = key.iter().copied().take_while(|&byte| byte != 0).take(MAX_LENGTH).collect();
        let value = map.tagged(index, length)?.decode().unwrap_or(AttributeValue::Text("(not shown)".into()));
        let listed = value.ints().map(<[_]>::len).or(value.floats().map(<[_]>::len)).or(value.text().map(str::len));
        items_left = items_left.checked_sub(key.len() + listed.unwrap_or(0))?;
        Some(Attribute::new(text(&key), value))
    };
    (0..length.min(MAX_ENTRIES)).map(entry).collect()
}

#[derive(Clone, Copy)]
struct Value<'a> {
    bytes: &'a [u8],
    at: usize,
    width: usize,
    /// The kind, then two bits for the width of what the value points to.
    tag: u8,
}

impl Value<'_> {
    fn kind(self) -> u8 {
        self.tag >> 2
    }

    fn step(self, count: usize) -> Self {
        Self { at: self.at.saturating_add(count.saturating_mul(self.width)), ..self }
    }

    fn bits(self) -> Option<u64> {
        self.bytes.get(self.at..).filter(|_| (1..=8).contains(&self.width))?.try_get_uint_le(self.width).ok()
    }

    fn unsigned(self) -> Option<usize> {
        self.bits()?.try_into().ok()
    }

    fn int(self) -> Option<i64> {
        let (bits, unused) = (self.bits()?, 64 - 8 * self.width);
        Some(if self.kind() == INT { (bits << unused) as i64 >> unused } else { bits as i64 })
    }

    fn float(self) -> Option<f64> {
        self.bits().map(|bits| if self.width == 8 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() })
    }

    /// Offsets point backwards.
    fn target(self) -> Option<usize> {
        self.at.checked_sub(self.unsigned()?)
    }

    /// The first element that the value points to, and the length that precedes it.
    fn content(self) -> Option<(Self, usize)> {
        let first = Self { at: self.target()?, width: 1 << (self.tag & 3), ..self };
        Some((first, Self { at: first.at.checked_sub(first.width)?, ..first }.unsigned()?))
    }

    /// An element of a map or a mixed list, whose tags follow the elements.
    fn tagged(self, index: usize, length: usize) -> Option<Self> {
        Some(Self { tag: *self.bytes.get(self.step(length).at.checked_add(index)?)?, ..self.step(index) })
    }

    fn decode(self) -> Option<AttributeValue> {
        let (first, length) = match self.kind() {
            INT | UINT => return self.int().map(AttributeValue::Int),
            FLOAT => return self.float().map(AttributeValue::Float),
            BOOL => return self.bits().map(|bits| AttributeValue::Bool(bits != 0)),
            _ => self.content().filter(|&(_, length)| length <= MAX_LENGTH)?,
        };
        let element = |index| match self.kind() {
            LIST => first.tagged(index, length),
            kind @ INTS..=FLOATS => Some(Self { tag: (kind - INTS + INT) << 2, ..first.step(index) }),
            _ => None,
        };
        if self.kind() == TEXT {
            return Some(AttributeValue::Text(text(self.bytes.get(first.at..first.at + length)?).into()));
        }
        let all = |kinds: &'static [u8]| {
            (0..length).map(move |index| element(index).filter(|item| kinds.contains(&item.kind())))
        };
        let ints = all(&[INT, UINT, BOOL]).map(|item| item?.int()).collect::<Option<_>>().map(AttributeValue::Ints);
        ints.or_else(|| all(&[FLOAT]).map(|item| item?.float()).collect::<Option<_>>().map(AttributeValue::Floats))
    }
}
