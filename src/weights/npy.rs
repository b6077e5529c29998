//! Saves a constant in NumPy's `.npy` format.

use std::io::{self, Write};
use std::path::Path;

use super::{Data, TO_THE_END};
use crate::model::{Constant, DType, Model, TensorId};
use crate::save;

/// A type that NumPy lacks is widened without loss: narrow floats to float32, and narrow integers to 8 bits.
pub fn save_npy(model: &Model, id: TensorId, path: &Path) -> io::Result<()> {
    save::refuse_model_files(model, path)?;
    let tensor = &model[id];
    let sizes = tensor.sizes().unwrap_or_default();
    if let Some(Constant::Strings(texts)) = &tensor.constant {
        let sizes = if tensor.element_count() == Some(texts.len() as u64) { sizes } else { vec![texts.len() as i64] };
        return save::streamed(path, |out| write_texts(texts, &sizes, out));
    }
    let data = Data::open(model, id).map_err(io::Error::other)?;
    let dtype = tensor.dtype.unwrap_or(data.dtype);
    let saved = match dtype {
        DType::Int2 | DType::Int4 => DType::Int8,
        DType::Uint2 | DType::Uint4 => DType::Uint8,
        DType::Float16 | DType::Float64 => dtype,
        _ if dtype.is_float() => DType::Float32,
        _ => dtype,
    };
    // NumPy's code for a kind is the first letter of its name.
    let code = format!("<{}{}", &saved.name()[..1], saved.bits() / 8);
    save::streamed(path, |out| {
        write_header(&code, &sizes, out)?;
        let (mut values, mut written) = (Vec::new(), Ok(()));
        let read = data.stream(TO_THE_END, |bytes, count| {
            if written.is_err() {
                return;
            }
            written = if saved == dtype {
                out.write_all(bytes)
            } else {
                data.widen(bytes, count, &mut values);
                out.write_all(&narrowed(&values, saved))
            };
        });
        read.map_err(io::Error::other).and(written)
    })
}

fn narrowed(values: &[f64], dtype: DType) -> Vec<u8> {
    match dtype {
        DType::Float32 => values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect(),
        _ => values.iter().map(|&value| (value as i8).cast_unsigned()).collect(),
    }
}

fn write_header(code: &str, sizes: &[i64], out: &mut dyn Write) -> io::Result<()> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let shape: String = sizes.iter().map(|size| format!("{size},")).collect();
    let fields = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({shape})}}");
    // The data starts at a multiple of 64 bytes, after the length and a line feed.
    let length = (MAGIC.len() + 2 + fields.len() + 1).next_multiple_of(64) - MAGIC.len() - 2;
    let length = u16::try_from(length).map_err(|_| io::Error::other("the constant has too many axes"))?;
    out.write_all(&[MAGIC, &length.to_le_bytes()].concat())?;
    out.write_all(format!("{fields:0$}\n", usize::from(length) - 1).as_bytes())
}

fn write_texts(texts: &[String], sizes: &[i64], out: &mut dyn Write) -> io::Result<()> {
    let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
    write_header(&format!("<U{width}"), sizes, out)?;
    texts.iter().try_for_each(|text| {
        let padded = text.chars().map(u32::from).chain(std::iter::repeat(0)).take(width);
        out.write_all(&padded.flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    })
}
