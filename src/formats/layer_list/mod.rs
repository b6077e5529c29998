//! What TNN and ncnn have in common: a flat list of layers, joined by the names of blobs.

mod params;
mod planning;

use bytes::Buf;
use rustc_hash::FxHashMap;

pub(super) use params::{Field, Kind, Params};
pub(super) use planning::*;

use crate::model::{Builder, GraphId, Port, Problem, TensorId};

/// The words that start a layer's line: `type name input_count output_count inputs... outputs...`.
pub(super) struct Head<T> {
    pub layer_type: T,
    pub name: T,
    pub inputs: Vec<T>,
    pub outputs: Vec<T>,
}

impl<'a> Head<&'a str> {
    /// Leaves `words` at the layer's parameters.
    pub fn parse(words: &mut impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let mut next = |what: &str| words.next().ok_or_else(|| format!("it ends before {what}"));
        let (layer_type, name) = (next("its type")?, next("its name")?);
        let mut count = |what: &str| {
            let word = next(what)?;
            word.parse::<usize>().map_err(|_| format!("\"{word}\" stands where {what} should"))
        };
        let counts = [count("its number of inputs")?, count("its number of outputs")?];
        let [inputs, outputs] = counts.map(|count| (0..count).map(|_| next("the last of its blobs")).collect());
        let (inputs, outputs): (Result<_, String>, Result<_, String>) = (inputs, outputs);
        Ok(Self { layer_type, name, inputs: inputs?, outputs: outputs? })
    }
}

/// The tensor that each blob name stands for.
#[derive(Default)]
pub(super) struct Blobs<'a>(FxHashMap<&'a str, TensorId>);

impl<'a> Blobs<'a> {
    pub fn get(&self, name: &str) -> Option<TensorId> {
        self.0.get(name).copied()
    }

    /// A name that nothing has written becomes a tensor with no source.
    pub fn read(&mut self, builder: &mut Builder, name: &'a str) -> TensorId {
        self.get(name).unwrap_or_else(|| self.write(builder, name))
    }

    /// A new tensor, which the name stands for from here on.
    pub fn write(&mut self, builder: &mut Builder, name: &'a str) -> TensorId {
        let tensor = builder.add_numbered_tensor(GraphId::MAIN, name);
        self.0.insert(name, tensor);
        tensor
    }
}

/// Pairs tensors with the space-separated `roles`. Tensors past the last role share it.
pub(super) fn ports(roles: &'static str, tensors: impl IntoIterator<Item = TensorId>) -> Vec<Port> {
    let roles = roles.split(' ').chain(roles.rsplit(' ').take(1).cycle());
    roles.zip(tensors).map(|(role, tensor)| Port::new(role, tensor)).collect()
}

/// The number of elements; None if a size is negative or the product overflows.
pub(super) fn element_count(sizes: &[i64]) -> Option<i64> {
    sizes.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size >= 0))
}

/// One problem for all the layers that cannot be read, given the cause for each.
pub(super) fn unreadable_layers(causes: &[String]) -> Option<Problem> {
    let others = match causes.len().checked_sub(1)? {
        0 => String::new(),
        count => format!(" Nor can {count} more."),
    };
    Some(Problem::damaged(format!("{}.{others}", causes[0])))
}

/// Why a file gives no graph, given the cause for each layer that cannot be read.
pub(super) fn no_layers(causes: &[String]) -> String {
    causes.first().map_or("has no layers".into(), |cause| format!("has no layer that can be read. {cause}"))
}

/// Takes little-endian values off the front of a file. Each gives None if too few bytes are left.
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    length: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, length: bytes.len() }
    }

    pub fn offset(&self) -> usize {
        self.length - self.rest.len()
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn bytes(&mut self, length: impl TryInto<usize>) -> Option<&'a [u8]> {
        self.rest.split_off(..length.try_into().ok()?)
    }

    pub fn int(&mut self) -> Option<i32> {
        self.rest.try_get_i32_le().ok()
    }

    pub fn ints(&mut self, count: i32) -> Option<Vec<i32>> {
        let (words, _) = self.bytes(i64::from(count) * 4)?.as_chunks();
        Some(words.iter().copied().map(i32::from_le_bytes).collect())
    }
}
