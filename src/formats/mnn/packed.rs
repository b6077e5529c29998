//! Decodes a convolution's compressed weights: half floats, int8, and dense or sparse codebooks.

use std::sync::Arc;

use bytes::Buf;

use super::store::{Array, Span, Store};
use super::weights::Weight;
use crate::formats::flatbuffer::Table;
use crate::model::{Constant, DType, Number};

const CODEBOOK: i32 = 1;
const SPARSE_CODEBOOK: i32 = 2;
const HALF: i32 = 3;
const INT8: i32 = 4;
const FLOAT: i32 = 8;

/// Sparse data can claim any size, so it is expanded only up to this many elements.
const MAX_SPARSE_COUNT: u64 = 1 << 26;
const SHORT: &str = "the data ends early";

/// How the weights are packed.
#[derive(Clone, Copy)]
pub struct Packed {
    kind: i32,
    pub scale_type: DType,
    /// Each block has a minimum before its scale. It is the real value of this level.
    lowest_level: Option<f32>,
    factor: f32,
    wide_sizes: bool,
    /// The number of elements, where the non-zero ones are listed by position.
    scattered_count: u64,
}

impl Packed {
    pub fn new(table: Table) -> Self {
        let (kind, factor, lowest) = (table.scalar(2), table.scalar::<f32>(4), table.scalar::<i32>(8));
        let is_early_int8 = kind == INT8 && lowest == 0 && factor.abs() < 1e-6;
        let is_asymmetric = is_early_int8 || table.scalar::<i32>(9) != 0;
        Self {
            kind,
            scale_type: if table.scalar(15) { DType::Float16 } else { DType::Float32 },
            lowest_level: is_asymmetric.then_some(if lowest == 0 { -128.0 } else { lowest.min(0) as f32 }),
            factor: if is_early_int8 || table.scalar(10) { 1.0 } else { factor },
            wide_sizes: table.scalar(11),
            scattered_count: table.scalar::<u32>(12).into(),
        }
    }

    /// The weight, to be decoded on demand, and a description of its storage where its type does not give it.
    pub fn weight(self, arrays: [&Array; 3], expected: Option<u64>) -> Result<(Weight, Option<String>), &'static str> {
        let [data, scales, positions] = arrays;
        let floats = |count, data| Weight { dtype: DType::Float32, count, data };
        match self.kind {
            HALF => return Ok((Weight::plain(DType::Float16, data), None)),
            FLOAT => return Ok((Weight::plain(DType::Float32, data), None)),
            _ if data.length == 0 && positions.length == 0 => return Ok((floats(0, Constant::Absent), None)),
            _ => {}
        }
        let [Some(data), Some(scales), Some(positions)] = [data, scales, positions].map(|array| array.span.as_ref())
        else {
            return Ok((floats(expected.unwrap_or(0), Constant::Absent), None));
        };
        let (count, storage) = if positions.bytes.is_empty() {
            let (count, bits) = self.survey(&data.bytes)?;
            let (symmetry, per_block) = if self.lowest_level.is_some() { ("asymmetric", 2) } else { ("symmetric", 1) };
            let blocks = scales.extent.length / u64::from(self.scale_type.bits() / 8) / per_block;
            let block = count.checked_div(blocks).filter(|&block| block > 0).ok_or("the scales do not fit the data")?;
            let sparse = if self.kind == SPARSE_CODEBOOK { " sparse" } else { "" };
            (count, format!("{bits}-bit{sparse}, {symmetry}, one scale per {block} values"))
        } else {
            (self.scattered_count, format!("sparse, {} values stored", positions.bytes.len() / 4))
        };
        let extent = Store::covering(&[data, scales, positions]).ok_or(SHORT)?;
        let ranges = [data, scales, positions].map(|Span { extent: part, .. }| {
            let start = if part.length == 0 { 0 } else { (part.offset - extent.offset) as usize };
            start..start + part.length as usize
        });
        let decoder = move |bytes: &[u8]| {
            let values = self.decode(ranges.clone().map(|range| bytes.get(range).unwrap_or_default()))?;
            Ok(values.into_iter().flat_map(f32::to_le_bytes).collect())
        };
        Ok((floats(count, Constant::Encoded(extent, Arc::new(decoder))), Some(storage)))
    }

    /// The number of elements and the bits of each, from the headers alone.
    fn survey(self, data: &[u8]) -> Result<(u64, usize), &'static str> {
        match self.kind {
            INT8 => Ok((data.len() as u64, 8)),
            CODEBOOK | SPARSE_CODEBOOK => Codes::parse(self, data).map(|codes| (codes.count, codes.indices.width)),
            _ => Err("their kind of compression is unknown"),
        }
    }

    fn decode(self, [data, scales, positions]: [&[u8]; 3]) -> Result<Vec<f32>, &'static str> {
        let scales: Vec<_> = self.scale_type.decode(scales).into_iter().flatten().map(|n| n.as_f64() as f32).collect();
        if !positions.is_empty() {
            let positions = DType::Uint32.decode(positions).into_iter().flatten().map(|n| Number::as_f64(n) as usize);
            return scatter(self.scattered_count, positions.zip(scales));
        }
        let blocks: Vec<_> = match self.lowest_level {
            Some(lowest) => scales.chunks_exact(2).map(|pair| (pair[1], pair[0] - lowest * pair[1])).collect(),
            None => scales.iter().map(|&scale| (scale, 0.0)).collect(),
        };
        let block_length = (self.survey(data)?.0 as usize).checked_div(blocks.len()).unwrap_or(0).max(1);
        let real = |(position, level): (usize, i8)| {
            let (scale, offset) = blocks.get(position / block_length).copied().unwrap_or_default();
            (f32::from(level) * scale + offset) * self.factor
        };
        if self.kind == INT8 {
            return Ok(data.iter().map(|&byte| byte as i8).enumerate().map(real).collect());
        }
        let codes = Codes::parse(self, data)?;
        let levels = codes.indices.values().map(|index| codes.book.get(index).copied().unwrap_or_default());
        let Some(gaps) = codes.gaps else { return Ok(levels.enumerate().map(real).collect()) };
        let positions = gaps.values().scan(0, |position, gap| {
            *position += gap;
            Some(*position)
        });
        scatter(codes.count, positions.zip(levels).map(|entry| (entry.0, real(entry))))
    }
}

fn scatter(count: u64, entries: impl Iterator<Item = (usize, f32)>) -> Result<Vec<f32>, &'static str> {
    if count > MAX_SPARSE_COUNT {
        return Err("the sparse weights are too large to expand");
    }
    let mut values = vec![0.0; count as usize];
    for (position, value) in entries {
        *values.get_mut(position).ok_or("a sparse position lies outside the weights")? = value;
    }
    Ok(values)
}

/// Weights as indices into a sorted list of int8 levels.
struct Codes<'a> {
    count: u64,
    book: Vec<i8>,
    /// Where sparse: each stored element's distance from the one before.
    gaps: Option<Bits<'a>>,
    indices: Bits<'a>,
}

impl<'a> Codes<'a> {
    fn parse(packed: Packed, mut data: &'a [u8]) -> Result<Self, &'static str> {
        let data = &mut data;
        let rank = number(data, 1)?;
        if !(1..=4).contains(&rank) {
            return Err("the data does not start with a shape");
        }
        let size_width = if packed.wide_sizes { 4 } else { 2 };
        let count = (0..rank).try_fold(1u64, |count, _| count.checked_mul(number(data, size_width)?).ok_or(SHORT))?;
        let mut gaps = None;
        if packed.kind == SPARSE_CODEBOOK {
            let (stored, width) = (number(data, 4)?, number(data, 1)?);
            gaps = Some(Bits::take(data, stored, width as usize)?);
        }
        let levels = Some(number(data, 1)? as usize).filter(|&levels| levels > 0).unwrap_or(256);
        let mut book: Vec<_> = data.split_off(..levels).ok_or(SHORT)?.iter().map(|&level| level as i8).collect();
        book.sort_unstable();
        let width = levels.next_power_of_two().ilog2().max(1) as usize;
        let indices = Bits::take(data, gaps.map_or(count, |gaps: Bits| gaps.count as u64), width)?;
        Ok(Self { count, book, gaps, indices })
    }
}

/// Takes a little-endian number of `width` bytes.
fn number(data: &mut &[u8], width: usize) -> Result<u64, &'static str> {
    data.try_get_uint_le(width).map_err(|_| SHORT)
}

/// Numbers of up to eight bits, packed from the high bit down.
#[derive(Clone, Copy)]
struct Bits<'a> {
    bytes: &'a [u8],
    count: usize,
    width: usize,
}

impl<'a> Bits<'a> {
    fn take(data: &mut &'a [u8], count: u64, width: usize) -> Result<Self, &'static str> {
        let count = usize::try_from(count).ok().filter(|_| (1..=8).contains(&width)).ok_or("a bit width is invalid")?;
        let bytes = data.split_off(..count.checked_mul(width).ok_or(SHORT)?.div_ceil(8)).ok_or(SHORT)?;
        Ok(Self { bytes, count, width })
    }

    fn values(self) -> impl Iterator<Item = usize> {
        (0..self.count).map(move |position| {
            let bit = position * self.width;
            let byte = |at: usize| self.bytes.get(at).copied().unwrap_or(0);
            let pair = u16::from_be_bytes([byte(bit / 8), byte(bit / 8 + 1)]);
            usize::from(pair << (bit % 8) >> (16 - self.width))
        })
    }
}
