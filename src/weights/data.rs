//! One constant, open for reading.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use half::slice::HalfFloatSliceExt;

use super::{Error, Proceed};
use crate::model::{Constant, DType, Extent, Model, Number, Quantization, TensorId, WeightFile};

/// Elements in a chunk: few enough to stay in the cache, and a whole number of bytes at any width.
const CHUNK: u64 = 1 << 15;

pub struct Data {
    /// A complex number is read as two floats, along one more axis.
    pub dtype: DType,
    pub sizes: Vec<u64>,
    pub count: u64,
    quantization: Option<Quantization>,
    bytes: Bytes,
}

enum Bytes {
    Held(Vec<u8>),
    OnDisk(Reader),
}

struct Reader {
    file: Mutex<File>,
    expected: WeightFile,
    offset: u64,
}

impl Reader {
    fn open(model: &Model, extent: &Extent) -> Result<Self, Error> {
        let expected = model[extent.file].clone();
        // Asked before opening, because opening a pipe blocks.
        verify(&expected, expected.path.metadata())?;
        let has = expected.length.saturating_sub(extent.offset);
        if has < extent.length {
            return Err(Error::Short { has, needs: extent.length });
        }
        let file = File::open(&expected.path).map_err(|cause| unreadable(&expected, cause))?;
        Ok(Self { file: Mutex::new(file), expected, offset: extent.offset })
    }

    fn read(&self, span: Range<u64>, buffer: &mut Vec<u8>) -> Result<(), Error> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        buffer.resize((span.end - span.start) as usize, 0);
        let read = file.seek(SeekFrom::Start(self.offset + span.start)).and_then(|_| file.read_exact(buffer));
        verify(&self.expected, file.metadata())?;
        read.map_err(|cause| unreadable(&self.expected, cause))
    }
}

fn verify(expected: &WeightFile, now: io::Result<Metadata>) -> Result<(), Error> {
    let now = now.map_err(|cause| unreadable(expected, cause))?;
    if expected.matches(&now) { Ok(()) } else { Err(Error::Changed(expected.path.clone())) }
}

fn unreadable(file: &WeightFile, cause: io::Error) -> Error {
    Error::Unreadable { path: file.path.clone(), cause }
}

impl Data {
    /// Plain data stays on disk. Data in a format's own encoding is decoded here, whole.
    pub fn open(model: &Model, id: TensorId) -> Result<Self, Error> {
        let tensor = &model[id];
        let (bytes, has) = match tensor.constant.as_ref().ok_or(Error::NotConstant)? {
            Constant::Absent => return Err(Error::Absent),
            Constant::Strings(_) => return Err(Error::Text),
            Constant::Inline(bytes) => (Bytes::Held(bytes.to_vec()), bytes.len() as u64),
            Constant::Stored(extent) => (Bytes::OnDisk(Reader::open(model, extent)?), extent.length),
            Constant::Encoded(extent, decoder) => {
                let mut encoded = Vec::new();
                Reader::open(model, extent)?.read(0..extent.length, &mut encoded)?;
                let decoded = decoder(&encoded).map_err(Error::Undecodable)?;
                let length = decoded.len() as u64;
                (Bytes::Held(decoded), length)
            }
        };
        let mut count = tensor.element_count().ok_or(Error::Untyped)?;
        let mut sizes: Vec<_> = tensor.sizes().into_iter().flatten().map(i64::unsigned_abs).collect();
        let dtype = match tensor.dtype.ok_or(Error::Untyped)? {
            DType::String => return Err(Error::Text),
            complex @ (DType::Complex64 | DType::Complex128) => {
                sizes.push(2);
                count = count.saturating_mul(2);
                if complex == DType::Complex64 { DType::Float32 } else { DType::Float64 }
            }
            dtype => dtype,
        };
        let needs = dtype.byte_length(count).unwrap_or(u64::MAX);
        if has < needs {
            return Err(Error::Short { has, needs });
        }
        Ok(Self { dtype, sizes, count, quantization: tensor.quantization.as_deref().cloned(), bytes })
    }

    /// The bytes of some elements. The first must start a byte.
    pub(crate) fn bytes<'a>(&'a self, elements: Range<u64>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Error> {
        let bits = u64::from(self.dtype.bits());
        let span = elements.start * bits / 8..(elements.end * bits).div_ceil(8);
        match &self.bytes {
            Bytes::Held(bytes) => Ok(&bytes[span.start as usize..span.end as usize]),
            Bytes::OnDisk(reader) => reader.read(span, buffer).map(|()| &buffer[..]),
        }
    }

    /// The elements at these row-major positions, as far as there are any.
    pub fn values(&self, positions: Range<u64>) -> Result<Vec<Number>, Error> {
        let end = positions.end.min(self.count);
        let start = positions.start.min(end);
        let aligned = start / 8 * 8;
        let mut buffer = Vec::new();
        let decoded = self.dtype.decode(self.bytes(aligned..end, &mut buffer)?).ok_or(Error::Text)?;
        Ok(decoded.skip((start - aligned) as usize).take((end - start) as usize).collect())
    }

    /// The positions of each chunk.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let count = self.count;
        (0..count.div_ceil(CHUNK)).map(move |chunk| chunk * CHUNK..count.min((chunk + 1) * CHUNK))
    }

    /// Visits the bytes of each chunk, with the number of elements in it.
    pub(super) fn stream(&self, proceed: Proceed, mut visit: impl FnMut(&[u8], usize)) -> Result<(), Error> {
        let mut buffer = Vec::new();
        for chunk in self.chunks() {
            let count = (chunk.end - chunk.start) as usize;
            let bytes = self.bytes(chunk, &mut buffer)?;
            if !proceed(bytes.len() as u64) {
                return Err(Error::Cancelled);
            }
            visit(bytes, count);
        }
        Ok(())
    }

    /// Replaces `values` with the first `count` elements of a chunk. The common types skip the general decoder.
    pub(crate) fn widen(&self, bytes: &[u8], count: usize, values: &mut Vec<f64>) {
        values.clear();
        match self.dtype {
            DType::Float32 => {
                values.extend(bytes.as_chunks().0.iter().map(|&word| f64::from(f32::from_le_bytes(word))))
            }
            DType::Float16 => {
                let halves: Vec<_> = bytes.as_chunks().0.iter().map(|&word| half::f16::from_le_bytes(word)).collect();
                values.resize(halves.len(), 0.0);
                halves.convert_to_f64_slice(values);
            }
            DType::Int8 => values.extend(bytes.iter().map(|&byte| f64::from(byte.cast_signed()))),
            DType::Uint8 => values.extend(bytes.iter().map(|&byte| f64::from(byte))),
            dtype => values.extend(dtype.decode(bytes).into_iter().flatten().take(count).map(Number::as_f64)),
        }
    }

    /// The index along each axis of a row-major position.
    pub fn coordinates(&self, mut position: u64) -> Vec<u64> {
        let mut coordinates = vec![0; self.sizes.len()];
        for (coordinate, &size) in coordinates.iter_mut().zip(&self.sizes).rev() {
            (*coordinate, position) = (position % size.max(1), position / size.max(1));
        }
        coordinates
    }

    /// The real value of a stored one. None unless there is one scale in all, or one for each index along an axis.
    pub fn dequantized(&self, position: u64, stored: Number) -> Option<f64> {
        let Quantization { scales, zero_points, axis } = self.quantization.as_ref()?;
        let channel = if scales.len() == 1 {
            0
        } else {
            let axis = crate::shapes::position((*axis)?, self.sizes.len())?;
            (self.sizes[axis] == scales.len() as u64).then(|| self.coordinates(position)[axis] as usize)?
        };
        let zero = zero_points.get(channel).or(zero_points.first()).copied().unwrap_or(0);
        Some((stored.as_f64() - zero as f64) * f64::from(*scales.get(channel)?))
    }
}
