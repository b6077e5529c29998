//! Finds where each weight's data lies, and copies only the small ones.

use std::sync::Arc;

use bytes::Bytes;
use itertools::Itertools;
use prost::encoding::WireType;
use rustc_hash::FxHashMap;

use super::numbers;
use super::proto::{SparseTensorProto, TensorProto, dtype_from_code, text};
use super::reader::Reader;
use crate::formats::{byte_length, protobuf};
use crate::model::*;

/// The value of `data_location` for data in another file.
pub const EXTERNAL: i64 = 1;
/// The most scales that are copied to describe a quantised weight.
const MAX_SCALE_BYTES: u64 = 64 << 10;

/// Whether shape inference may need the values. Lists of sizes, such as a Split's, can be long.
pub fn is_small(dtype: DType, length: u64) -> bool {
    length <= Constant::INLINE_BYTES as u64 * if dtype == DType::Int64 { 8 } else { 1 }
}

impl Reader<'_> {
    pub fn read_initializer(&mut self, bytes: &Bytes) {
        let tensor: TensorProto = self.decode(bytes, "a weight");
        if !tensor.name.is_empty() {
            let id = self.define(&tensor.name);
            self.fill_dense(id, &tensor, bytes);
        }
    }

    pub fn read_sparse_initializer(&mut self, bytes: &Bytes) {
        let sparse: SparseTensorProto = self.decode(bytes, "a sparse weight");
        let values: TensorProto = self.decode(&sparse.values, "a sparse weight");
        let id = self.define(&values.name);
        self.fill(id, bytes, true);
    }

    /// Makes a tensor the constant that `bytes` encode.
    pub fn fill(&mut self, id: TensorId, bytes: &Bytes, sparse: bool) {
        if !sparse {
            let tensor = self.decode(bytes, "a constant");
            return self.fill_dense(id, &tensor, bytes);
        }
        let sparse: SparseTensorProto = self.decode(bytes, "a sparse constant");
        let values: TensorProto = self.decode(&sparse.values, "a sparse constant");
        if let Some((dtype, length)) = self.set_type(id, values.data_type, &sparse.dims) {
            let constant = self.encoded(bytes, dtype, length, Arc::new(numbers::from_sparse));
            // Sparse strings and external values are valid, though their elements are not read.
            let unread = dtype == DType::String || values.data_location == EXTERNAL;
            self.set_data(id, if unread { Ok(Constant::Absent) } else { constant });
        }
    }

    fn fill_dense(&mut self, id: TensorId, tensor: &TensorProto, bytes: &Bytes) {
        let Some((dtype, length)) = self.set_type(id, tensor.data_type, &tensor.dims) else { return };
        let constant = if dtype == DType::String {
            Ok(Constant::Strings(tensor.strings.iter().map(|bytes| text(bytes)).collect()))
        } else if tensor.data_location == EXTERNAL {
            self.external_constant(id, tensor, dtype, length)
        } else if let Some(raw) =
            tensor.raw_data.as_deref().filter(|raw| !raw.is_empty()).or_else(|| packed_floats(bytes, dtype))
        {
            has_length(raw.len() as u64, length).map(|()| {
                if is_small(dtype, length) {
                    Constant::Inline(raw.into())
                } else {
                    self.source.constant(self.file, raw)
                }
            })
        } else if length > 0 && !protobuf::fields(bytes).any(|field| matches!(field.tag, 4 | 5 | 7 | 10 | 11)) {
            has_length(0, length).map(|()| Constant::Absent)
        } else {
            self.encoded(bytes, dtype, length, Arc::new(move |bytes| numbers::from_lists(bytes, dtype)))
        };
        self.set_data(id, constant);
    }

    /// Gives the element type and the length that the data must have, if both make sense.
    fn set_type(&mut self, id: TensorId, code: i64, dims: &[i64]) -> Option<(DType, u64)> {
        let tensor = self.model.tensor_mut(id);
        tensor.constant = Some(Constant::Absent);
        tensor.dtype = dtype_from_code(code);
        let length = byte_length(tensor.dtype.unwrap_or(DType::Uint8), dims);
        tensor.shape = length.map(|_| dims.iter().copied().map(DeclaredDim::Fixed).collect());
        let known = tensor.dtype.zip(length);
        if length.is_none() {
            self.set_data(id, Err(format!("its sizes [{}] are impossible", dims.iter().take(MAX_RANK).format(", "))));
        } else if known.is_none() {
            self.set_data(id, Err(format!("its element type has the unknown code {code}")));
        }
        known
    }

    fn set_data(&mut self, id: TensorId, constant: Result<Constant, String>) {
        match constant {
            Ok(constant) => self.model.tensor_mut(id).constant = Some(constant),
            Err(cause) => {
                let message = format!("The weight \"{}\" cannot be loaded: {cause}.", self.model[id].name);
                let help =
                    "Export the model again. If a script edited this weight, make its sizes, type and data agree.";
                self.report_weight(id, Problem::weights(Severity::Error, message, help));
            }
        }
    }

    fn encoded(&mut self, bytes: &[u8], dtype: DType, length: u64, decoder: Decoder) -> Result<Constant, String> {
        match self.source.extent(self.file, bytes) {
            Some(extent) if !is_small(dtype, length) => Ok(Constant::Encoded(extent, decoder)),
            _ => {
                self.functions.charge(bytes.len());
                let elements = decoder(bytes)?;
                has_length(elements.len() as u64, length).map(|()| Constant::Inline(elements.into()))
            }
        }
    }

    /// Copies the scale and zero point of each op that dequantises a weight onto that weight.
    pub fn attach_quantization(&mut self) {
        // Any number of weights may share one long list.
        let mut all_scales = FxHashMap::<TensorId, Option<Arc<[f32]>>>::default();
        let mut all_zero_points = FxHashMap::<TensorId, Option<Arc<[i64]>>>::default();
        for id in self.model.op_ids() {
            let op = &self.model[id];
            let (slots, axis) = match &*op.op_type {
                "DequantizeLinear" if op.attribute("block_size").and_then(AttributeValue::int).unwrap_or(0) == 0 => {
                    ([0, 1, 2], op.attribute("axis").and_then(AttributeValue::int).unwrap_or(1))
                }
                "QLinearConv" => ([3, 4, 5], 0),
                "QLinearMatMul" => ([3, 4, 5], -1),
                "DynamicQuantizeMatMul" => ([1, 2, 3], -1),
                "MatMulIntegerToFloat" => ([1, 3, 5], -1),
                _ => continue,
            };
            let [Some(weight), Some(scales), zero_points] = slots.map(|slot| op.input(slot)) else { continue };
            if self.model[weight].constant.is_none() || self.model[weight].quantization.is_some() {
                continue;
            }
            let scales = all_scales.entry(scales).or_insert_with(|| self.numbers(scales, |scale| scale as f32));
            let zero_points = zero_points.map_or(Some(Arc::from([0])), |id| {
                all_zero_points.entry(id).or_insert_with(|| self.numbers(id, |zero| zero as i64)).clone()
            });
            let Some((scales, zero_points)) = scales.clone().zip(zero_points) else { continue };
            let axis = (scales.len() > 1).then_some(axis);
            self.model.tensor_mut(weight).quantization = Some(Box::new(Quantization { scales, zero_points, axis }));
        }
    }

    fn numbers<T>(&self, id: TensorId, convert: fn(f64) -> T) -> Option<Arc<[T]>> {
        let tensor = &self.model[id];
        let bytes = match tensor.constant.as_ref()? {
            Constant::Inline(bytes) => bytes,
            Constant::Stored(extent) if extent.file == self.file && extent.length <= MAX_SCALE_BYTES => {
                &self.source.bytes()[extent.offset as usize..][..extent.length as usize]
            }
            _ => return None,
        };
        Some(
            tensor
                .dtype?
                .decode(bytes)?
                .take(tensor.element_count()? as usize)
                .map(Number::as_f64)
                .map(convert)
                .collect(),
        )
    }
}

pub fn has_length(actual: u64, needed: u64) -> Result<(), String> {
    if actual == needed {
        Ok(())
    } else {
        Err(format!("it holds {actual} bytes, but its sizes and type need {needed}"))
    }
}

/// A list of floats that is packed in one piece already is the elements.
fn packed_floats(tensor: &[u8], dtype: DType) -> Option<&[u8]> {
    let tag = match dtype {
        DType::Float32 | DType::Complex64 => 4,
        DType::Float64 | DType::Complex128 => 10,
        _ => return None,
    };
    let field = protobuf::fields(tensor).filter(|field| field.tag == tag).exactly_one().ok()?;
    (field.wire_type == WireType::LengthDelimited).then_some(field.payload)
}
