//! Finds each layer's arrays in the `.bin`, and says where the two files part ways.

use std::sync::Arc;

use super::arrays::Array;
use super::param::Line;
use crate::formats::layer_list::{Cursor, element_count};
use crate::formats::{Source, file_name};
use crate::model::{Constant, DType, FileId, OpId, Problem, Quantization, Severity};

const FLOAT32_TAGS: [i32; 2] = [0, 0x0002_C056];
const FLOAT16_TAG: i32 = 0x0130_6B47;
const INT8_TAG: i32 = 0x000D_4B38;
/// Any other tag is followed by this many bytes of float32 values, then by a byte per element that picks one.
const TABLE_BYTES: usize = 256 * 4;

const REGENERATE: &str = "Copy the .param and the .bin again, from the same conversion. ncnnoptimize and ncnn2int8 \
                          rewrite both, and a layer with weights cannot be added, moved or removed in the .param alone.";

pub struct Data<'a> {
    pub dtype: DType,
    bytes: &'a [u8],
    has_table: bool,
}

impl Data<'_> {
    pub fn constant(&self, source: &Source, file: FileId) -> Constant {
        match source.extent(file, self.bytes).filter(|_| self.has_table) {
            Some(extent) => Constant::Encoded(extent, Arc::new(look_up)),
            None => source.constant(file, self.bytes),
        }
    }

    /// ncnn's scales multiply a real value to give the stored one.
    pub fn quantization(&self) -> Quantization {
        let scales: Arc<[_]> =
            self.bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes).recip()).collect();
        Quantization { zero_points: vec![0; scales.len()].into(), axis: (scales.len() > 1).then_some(0), scales }
    }
}

fn look_up(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let (table, indices) = bytes.split_at_checked(TABLE_BYTES).ok_or("the table of values is cut short")?;
    let (table, _) = table.as_chunks::<4>();
    Ok(indices.iter().flat_map(|&index| table[usize::from(index)]).collect())
}

/// The data of the first arrays, in order, as far as it can be trusted.
pub fn read<'a>(source: &'a Source, layers: &[Line], arrays: &[Vec<Array>]) -> (Vec<Data<'a>>, Option<Problem>) {
    let (file, length) = (file_name(source.path()), source.bytes().len());
    let mut cursor = Cursor::new(source.bytes());
    let mut found = Vec::new();
    // The first layer that is not ncnn's own, and the number of arrays before it.
    let mut first_unknown = None;
    let mut problem = None;
    'layers: for ((line, arrays), index) in layers.iter().zip(arrays).zip(0..) {
        if line.layer_type.is_none() {
            first_unknown.get_or_insert((OpId(index), found.len()));
        }
        for array in arrays {
            let offset = cursor.offset();
            let Some(data) = read_array(&mut cursor, array) else {
                let message = format!(
                    "{file} is too short for this graph: it has {length} bytes, and the {} {:?} of \"{name}\" starts at \
                     byte {offset} and does not fit. ncnn fails with \"ModelBin read weight_data failed\" and \"layer \
                     load_model {index} {name} failed\".",
                    array.role,
                    array.sizes,
                    name = line.head.name
                );
                problem = Some(Problem::weights(Severity::Error, message, REGENERATE).at(OpId(index)));
                break 'layers;
            };
            found.push(data);
        }
    }
    if problem.is_none() && !cursor.rest().is_empty() {
        let message = format!(
            "{file} has {} bytes more than the layers read. ncnn loads it without complaint, and computes wrong numbers \
             unless the extra weights belong to layers cut from the end.",
            cursor.rest().len()
        );
        problem = Some(Problem::weights(Severity::Warning, message, REGENERATE));
    }
    if let (Some(_), Some((op, trusted))) = (&problem, first_unknown) {
        found.truncate(trusted);
        let message = format!(
            "ncnn's own layers do not account for {file} exactly. This layer may keep weights of its own there, so \
             those after it are not read or checked."
        );
        problem = Some(Problem::weights(Severity::Note, message, format!("If it has no weights: {REGENERATE}")).at(op));
    }
    (found, problem)
}

fn read_array<'a>(cursor: &mut Cursor<'a>, array: &Array) -> Option<Data<'a>> {
    let (dtype, has_table) = match if array.tagged { cursor.int()? } else { 0 } {
        FLOAT16_TAG => (DType::Float16, false),
        INT8_TAG => (DType::Int8, false),
        tag => (DType::Float32, !FLOAT32_TAGS.contains(&tag)),
    };
    let count = element_count(&array.sizes)?.cast_unsigned();
    let length = if has_table { count + TABLE_BYTES as u64 } else { dtype.byte_length(count)? };
    let padded = cursor.bytes(length.checked_next_multiple_of(4)?)?;
    Some(Data { dtype, bytes: &padded[..length as usize], has_table })
}
