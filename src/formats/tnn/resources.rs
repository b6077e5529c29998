//! The content of a `.tnnmodel`: buffers by layer name, then the constant map by blob name.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::layers::LayerType;
use super::proto::{self, Line, NEW_MAGIC, OLD_MAGIC};
use crate::formats::layer_list::{Cursor, element_count};
use crate::model::{DType, MAX_RANK, Quantization};

/// An entry with this after a blob's name holds the blob's int8 scales.
pub const SCALE_SUFFIX: &str = "_scale_data_";

#[derive(Clone)]
pub struct Buffer<'a> {
    pub dtype: DType,
    /// Empty for a scalar, and in files with the old magic number.
    pub dims: Vec<i64>,
    pub bytes: &'a [u8],
}

impl Buffer<'_> {
    pub fn count(&self) -> i64 {
        self.bytes.len() as i64 * 8 / i64::from(self.dtype.bits())
    }

    /// The stored dimensions where they fit the data, and otherwise a scalar's or a vector's.
    pub fn sizes(&self) -> Vec<i64> {
        if element_count(&self.dims) == Some(self.count()) { self.dims.clone() } else { vec![self.count()] }
    }

    fn numbers(&self) -> impl Iterator<Item = f64> {
        self.dtype.decode(self.bytes).into_iter().flatten().map(|number| number.as_f64())
    }
}

#[derive(Default)]
pub struct Entry<'a> {
    /// The layer type that it was written for.
    pub layer_type: &'static str,
    pub buffers: Vec<(&'static str, Buffer<'a>)>,
    /// Of the first buffer or, in a blob's entry, of the blob.
    pub quantization: Option<Quantization>,
}

#[derive(Default)]
pub struct Resources<'a> {
    pub entries: FxHashMap<Cow<'a, str>, Entry<'a>>,
    pub constants: FxHashMap<Cow<'a, str>, Buffer<'a>>,
    /// Where reading had to stop.
    pub damage: Option<Damage>,
}

pub struct Damage {
    pub offset: usize,
    /// The layer or blob whose data was being read.
    pub name: Option<String>,
}

pub fn parse<'a>(bytes: &'a [u8], layers: &[Line]) -> Resources<'a> {
    let types = layers.iter().filter_map(|line| Some((line.head.name, line.layer_type?.name))).collect();
    let mut reader = Reader { cursor: Cursor::new(bytes), name: None };
    let mut resources = Resources::default();
    if reader.file(&types, &mut resources).is_none() {
        resources.damage = Some(Damage { offset: reader.cursor.offset(), name: reader.name.map(Cow::into_owned) });
    }
    resources
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    name: Option<Cow<'a, str>>,
}

impl<'a> Reader<'a> {
    fn file(&mut self, types: &FxHashMap<&str, &'static str>, resources: &mut Resources<'a>) -> Option<()> {
        let first = self.cursor.int()?;
        let count = if [OLD_MAGIC, NEW_MAGIC].contains(&first.cast_unsigned()) { self.cursor.int()? } else { first };
        for _ in 0..count & 0x1FFF_FFFF {
            self.cursor.int()?;
            let word = self.string()?;
            let stated =
                if word == "BlobScale" { Some("BlobScale") } else { LayerType::find(&word).map(|found| found.name) };
            // The oldest files have no type string, so the graph must say what the layer is.
            let name = if stated.is_some() { self.string()? } else { word };
            let implied = || types.get(&*name).copied().or(name.ends_with(SCALE_SUFFIX).then_some("BlobScale"));
            let layer_type = stated.or_else(implied)?;
            self.name = Some(name);
            let entry = self.entry(layer_type)?;
            resources.entries.insert(self.name.take()?, entry);
        }
        if self.cursor.int().is_none() {
            return Some(());
        }
        for _ in 0..self.cursor.int()? {
            self.name = Some(self.string()?);
            let buffer = self.buffer()?;
            resources.constants.insert(self.name.take()?, buffer);
        }
        Some(())
    }

    fn entry(&mut self, layer_type: &'static str) -> Option<Entry<'a>> {
        let mut entry = Entry { layer_type, ..Entry::default() };
        let is_conv = layer_type.contains("onvolution");
        if is_conv || ["InnerProduct", "PReLU", "Scale", "DetectionPostProcess"].contains(&layer_type) {
            self.string()?;
        }
        let has_bias = if is_conv || layer_type == "Scale" { self.cursor.int()? != 0 } else { true };
        for role in roles(layer_type) {
            let is_present = match layer_type {
                "Gather" => self.cursor.int()? == 1,
                "Scatter" | "ScatterND" => self.cursor.bytes(1)? != [0],
                _ => has_bias || role != "bias",
            };
            if is_present {
                entry.buffers.push((role, self.buffer()?));
            }
        }
        let is_int8 =
            entry.buffers.first().is_some_and(|(role, first)| first.dtype == DType::Int8 && *role != "indices");
        match layer_type {
            "BlobScale" => {
                entry.quantization = Some(self.quantization(1)?);
                self.buffer()?;
            }
            "Convolution" | "Deconvolution" | "InnerProduct" | "MatMul" | "Gather" if is_int8 => {
                entry.quantization = Some(self.quantization(0)?);
            }
            _ => {}
        }
        entry.buffers.retain(|(_, buffer)| !buffer.bytes.is_empty());
        Some(entry)
    }

    /// Scales, after zero points if the file has any.
    fn quantization(&mut self, axis: i64) -> Option<Quantization> {
        let first = self.buffer()?;
        let (zero_points, scales) = match first.dtype {
            DType::Int8 => (first.numbers().map(|point| point as i64).collect(), self.buffer()?),
            _ => (vec![0; first.count() as usize].into(), first),
        };
        let axis = (scales.count() > 1).then_some(axis);
        Some(Quantization { scales: scales.numbers().map(|scale| scale as f32).collect(), zero_points, axis })
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        let length = self.cursor.int()?;
        Some(String::from_utf8_lossy(self.cursor.bytes(length)?))
    }

    fn buffer(&mut self) -> Option<Buffer<'a>> {
        let (magic, code, length) = (self.cursor.int()?, self.cursor.int()?, self.cursor.int()?);
        if length <= 0 {
            return Some(Buffer { dtype: DType::Float32, dims: Vec::new(), bytes: &[] });
        }
        let rank = if magic.cast_unsigned() == NEW_MAGIC { self.cursor.int()? } else { 0 };
        let dims = self.cursor.ints(rank).filter(|dims| dims.len() <= MAX_RANK)?.into_iter().map(i64::from).collect();
        Some(Buffer { dtype: proto::dtype(code.into())?, dims, bytes: self.cursor.bytes(length)? })
    }
}

/// The buffers that a layer's entry may hold, in file order.
pub fn roles(layer_type: &str) -> impl Iterator<Item = &'static str> {
    let roles = match layer_type {
        "Convolution" | "Convolution1D" | "Convolution3D" | "Deconvolution" => "filter bias",
        "InnerProduct" => "weight bias",
        "BatchNormCxx" | "InstBatchNormCxx" | "Scale" => "scale bias",
        "BiasAdd" => "bias",
        "PReLU" => "slope",
        "MatMul" => "weight",
        "Const" | "ConstantOfShape" => "value",
        "Gather" => "data indices",
        "Scatter" | "ScatterND" => "indices updates",
        "DetectionPostProcess" => "anchors",
        "HDRGuide" => "ccm_weight ccm_bias shifts slopes projection_weight projection_bias",
        _ if LayerType::find(layer_type).is_some_and(LayerType::is_binary) => "operand",
        _ => "",
    };
    roles.split_terminator(' ')
}
