//! Turns a tensor stored as a list of numbers, or as a sparse tensor, into plain little-endian elements.

use prost::Message;

use super::proto::{SparseTensorProto, TensorNumbers, TensorProto, dtype_from_code};
use crate::formats::byte_length;
use crate::model::{DType, Number};

/// A sparse tensor states its size without having to be as large.
const MAX_DENSE_BYTES: u64 = 1 << 30;

/// The elements of an encoded tensor that holds its data in one of the lists.
pub fn from_lists(tensor: &[u8], dtype: DType) -> Result<Vec<u8>, String> {
    let lists = TensorNumbers::decode(tensor).map_err(|error| error.to_string())?;
    let low_bytes = |word: u64, width: u32| word.to_le_bytes().into_iter().take(width as usize);
    Ok(match dtype {
        DType::Float32 | DType::Complex64 => lists.floats.into_iter().flat_map(f32::to_le_bytes).collect(),
        DType::Float64 | DType::Complex128 => lists.doubles.into_iter().flat_map(f64::to_le_bytes).collect(),
        DType::Int64 => lists.int64s.into_iter().flat_map(i64::to_le_bytes).collect(),
        DType::Uint32 | DType::Uint64 => {
            lists.uint64s.into_iter().flat_map(|word| low_bytes(word, dtype.bits() / 8)).collect()
        }
        // One entry for each element, where the other narrow types have one for each byte.
        DType::Float6E2M3 | DType::Float6E3M2 => {
            let pack = |codes: &[i64]| codes.iter().rev().fold(0, |word, &code| word << 6 | code as u64 & 63);
            lists
                .int32s
                .chunks(4)
                .flat_map(|codes| low_bytes(pack(codes), (codes.len() as u32 * 6).div_ceil(8)))
                .collect()
        }
        _ => lists.int32s.into_iter().flat_map(|word| low_bytes(word as u64, dtype.bits().div_ceil(8))).collect(),
    })
}

fn elements(tensor: &[u8]) -> Result<(DType, Vec<u8>), String> {
    let head = TensorProto::decode(tensor).map_err(|error| error.to_string())?;
    let dtype = dtype_from_code(head.data_type).ok_or("its element type is unknown")?;
    if !head.external_data.is_empty() {
        return Err("sparse tensors with external data are not read".into());
    }
    Ok((dtype, head.raw_data.map_or_else(|| from_lists(tensor, dtype), |raw| Ok(raw.to_vec()))?))
}

/// Every element of an encoded sparse tensor.
pub fn from_sparse(tensor: &[u8]) -> Result<Vec<u8>, String> {
    let sparse = SparseTensorProto::decode(tensor).map_err(|error| error.to_string())?;
    let (dtype, values) = elements(&sparse.values)?;
    let (index_type, indices) = elements(&sparse.indices)?;
    let indices = index_type.decode(&indices).ok_or("its indices are not numbers")?;
    let indices: Vec<_> = indices.map(|index| if let Number::Int(index) = index { index } else { -1 }).collect();
    let width = dtype.bits() as usize / 8;
    let length = byte_length(dtype, &sparse.dims).filter(|&length| length <= MAX_DENSE_BYTES && width > 0);
    let mut dense =
        vec![0; length.ok_or("it is too large to make dense, or its elements are not whole bytes")? as usize];
    // Each value has either one index into the flattened tensor, or one for each axis.
    let flat = indices.len() == values.len() / width;
    let dims = if flat { &[(dense.len() / width) as i64] } else { &sparse.dims[..] };
    for (value, index) in values.chunks_exact(width).zip(indices.chunks_exact(dims.len().max(1))) {
        let step = |flat: i64, (&at, &size): (&i64, &i64)| {
            (0..size).contains(&at).then(|| flat.checked_mul(size)?.checked_add(at))?
        };
        let position = index.iter().zip(dims).try_fold(0, step);
        let element = position.and_then(|position| dense.chunks_exact_mut(width).nth(position as usize));
        element.ok_or("one of its indices is out of range")?.copy_from_slice(value);
    }
    Ok(dense)
}
