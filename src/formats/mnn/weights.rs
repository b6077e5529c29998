//! Turns the weights that lie inside an op's parameters into constant operands.

use std::borrow::Cow;
use std::sync::Arc;

use super::lower::Native;
use super::packed::Packed;
use super::store::Array;
use super::{Reader, layout, runtime_dtype};
use crate::formats::flatbuffer::{Options, Table};
use crate::model::*;

/// For each kind of parameter: its float vectors by slot, and the slot that moves the first two to the weights file.
fn float_vectors(kind: &str) -> (&'static [(usize, &'static str)], Option<usize>) {
    match kind {
        "Scale" => (&[(1, "scale"), (2, "bias")], Some(3)),
        "LayerNorm" => (&[(2, "gamma"), (3, "beta")], Some(5)),
        "GroupNorm" => (&[(2, "gamma"), (3, "beta")], Some(6)),
        "Conv3D" => (&[(1, "weight"), (2, "bias")], Some(3)),
        "BatchNorm" => (&[(1, "scale"), (4, "bias"), (2, "mean"), (3, "variance")], None),
        "InnerProduct" | "MatMul" => (&[(3, "weight"), (4, "bias")], None),
        "PRelu" => (&[(1, "slope")], None),
        "Normalize" | "Int8" => (&[(3, "scale")], None),
        _ => (&[], None),
    }
}

/// A weight before it has a name.
pub struct Weight {
    pub dtype: DType,
    pub count: u64,
    pub data: Constant,
}

impl Weight {
    pub fn plain(dtype: DType, array: &Array) -> Self {
        Self { dtype, count: array.length / u64::from(dtype.bits() / 8), data: array.constant() }
    }
}

impl Reader<'_> {
    pub fn read_weights(&mut self, graph: GraphId, op: &mut Op, kind: &str, table: Table, native: &mut Native) {
        match kind {
            "Conv" if op.op_type != "Im2Col" && op.op_type != "Col2Im" => {
                native.projections = self.read_convolution(graph, op, table, native.inputs).into_iter().collect();
            }
            "FusedLinear" => {
                for convolution in table.vector::<Table>(0).iter() {
                    native.projections.extend(self.read_convolution(graph, op, convolution, 1));
                }
            }
            "QuantizedConv" => {
                for (role, weight) in [
                    ("weight", Weight::plain(DType::Uint8, &self.store.inline::<u8>(table, 3))),
                    ("bias", Weight::plain(DType::Int32, &self.store.inline::<i32>(table, 0))),
                ] {
                    self.attach(graph, op, role, weight, &[]);
                }
            }
            "LSTM" => {
                for (slot, role) in [(3, "weight"), (4, "recurrence"), (5, "bias")] {
                    let Some(blob) = table.table(slot) else { continue };
                    let weight = Weight::plain(DType::Float32, &self.store.inline::<f32>(blob, 7));
                    self.attach(graph, op, role, weight, &blob.ints::<i32>(0));
                }
            }
            _ => {
                let (vectors, external) = float_vectors(kind);
                let mut arrays = std::array::from_fn::<_, 4, _>(|at| {
                    vectors.get(at).map(|&(slot, _)| self.store.inline::<f32>(table, slot)).unwrap_or_default()
                });
                if let Some(slot) = external {
                    arrays = self.store.arrays(&mut self.model, table, slot, arrays);
                }
                for (&(_, role), array) in vectors.iter().zip(&arrays) {
                    self.attach(graph, op, role, Weight::plain(DType::Float32, array), &[]);
                }
            }
        }
    }

    /// Adds a weight as an operand, with these sizes if they fit it and flat otherwise. An empty one is left out.
    fn attach(&mut self, graph: GraphId, op: &mut Op, role: &'static str, weight: Weight, sizes: &[i64]) {
        if weight.count == 0 {
            return;
        }
        let owner = op.output(0).filter(|_| op.name.is_empty()).map_or(&op.name, |id| &self.model[id].name);
        let name = format!("{}.{role}", self.buffer.copy_of(owner));
        let id = self.model.add_numbered_tensor(graph, &name);
        let tensor = self.model.tensor_mut(id);
        tensor.set_sizes(sizes.iter().copied());
        if sizes.is_empty() || tensor.element_count() != Some(weight.count) {
            tensor.set_sizes([weight.count as i64]);
        }
        (tensor.dtype, tensor.constant) = (Some(weight.dtype), Some(weight.data));
        op.inputs.push(Port::new(role, id));
    }

    /// Adds the filter and the bias, and gives the input channels that they expect and the output channels.
    fn read_convolution(&mut self, graph: GraphId, op: &mut Op, table: Table, inputs: usize) -> Option<Projection> {
        let common = table.table(0)?;
        let field = |slot, default| i64::from(common.get::<i32>(slot).unwrap_or(default));
        let (kernel, outputs, stated) = ([field(3, 1), field(2, 1)], field(10, 0), field(11, 0));
        let is_depthwise = op.op_type.contains("Depthwise") || op.op_type == "Dilation2D";
        let groups = if is_depthwise { outputs } else { field(9, 1) }.max(1);
        // The weights of one input channel in every group.
        let slice = (outputs * kernel[0]).checked_mul(kernel[1]).filter(|&slice| slice > 0).unwrap_or(i64::MAX);
        // With groups, converters disagree on whether the stated count covers one group or all.
        let least = if is_depthwise { 1 } else { (stated / groups).max(1) };
        let is_certain = is_depthwise || (groups == 1 && stated > 0);
        let expected = slice.checked_mul(least).map(|count| count as u64);

        let (mut filter, bias) = self.filter_and_bias(op, table, expected.filter(|_| is_certain));
        if filter.count == 0 && inputs <= 1 + usize::from(common.scalar::<bool>(16)) {
            self.store.weightless += 1;
            let count = expected.filter(|_| is_certain).unwrap_or(0);
            filter = Weight { dtype: DType::Float32, count, data: Constant::Absent };
        } else if let Some(expected) = expected.filter(|&expected| (1..expected).contains(&filter.count)) {
            let reason = format!("hold {} values, but its kernel and channels need {expected}", filter.count);
            self.store.add_misfit(self.next_op(), reason);
        }
        let fits = filter.count > 0 && filter.count.is_multiple_of(slice as u64);
        let per_group = if is_certain { Some(least) } else { fits.then(|| (filter.count / slice as u64) as i64) };
        let channels = per_group.and_then(|count| count.checked_mul(groups));
        let sizes = if op.op_type.starts_with("Deconvolution") {
            [channels.unwrap_or(0), outputs / groups, kernel[0], kernel[1]]
        } else {
            [outputs, per_group.unwrap_or(0), kernel[0], kernel[1]]
        };
        self.attach(graph, op, "weight", filter, &sizes);
        self.attach(graph, op, "bias", bias, &[]);
        Some(Projection { inputs: channels, outputs, groups })
    }

    fn filter_and_bias(&mut self, op: &mut Op, table: Table, expected: Option<u64>) -> (Weight, Weight) {
        const EXTERNAL: usize = 6;
        let bias = self.store.inline::<f32>(table, 2);
        if let Some(int8) = table.table(4).filter(|int8| int8.has(0)) {
            let int_bias = Weight::plain(DType::Int32, &self.store.inline::<i32>(int8, 1));
            let bias = if int_bias.count > 0 { int_bias } else { Weight::plain(DType::Float32, &bias) };
            return (Weight::plain(DType::Int8, &self.store.inline::<i8>(int8, 0)), bias);
        }
        let Some(quantization) = table.table(3) else {
            let inline = [self.store.inline::<f32>(table, 1), bias];
            let [filter, bias] = self.store.arrays(&mut self.model, table, EXTERNAL, inline);
            return (Weight::plain(DType::Float32, &filter), Weight::plain(DType::Float32, &bias));
        };
        let packed = Packed::new(quantization);
        let scales = match packed.scale_type {
            DType::Float16 => self.store.inline::<u16>(quantization, 14),
            _ => self.store.inline::<f32>(quantization, 1),
        };
        let inline =
            [self.store.inline::<i8>(quantization, 0), scales, bias, self.store.inline::<u32>(quantization, 13)];
        let [data, scales, bias, positions] = self.store.arrays(&mut self.model, table, EXTERNAL, inline);
        let filter = match packed.weight([&data, &scales, &positions], expected) {
            Ok((filter, storage)) => {
                op.notes.extend(storage.filter(|_| op.note("weights").is_none()).map(|text| ("weights".into(), text)));
                filter
            }
            Err(reason) => {
                self.store.add_misfit(self.next_op(), format!("cannot be decoded: {reason}"));
                Weight { dtype: DType::Float32, count: expected.unwrap_or(0), data: Constant::Absent }
            }
        };
        (filter, Weight::plain(DType::Float32, &bias))
    }

    /// Gives the output of a `Const` its data.
    pub fn read_constant(&mut self, op: &Op, blob: Table) {
        let Some(id) = op.output(0) else { return };
        let options = Options(op);
        let data_type = options.text("dataType");
        let dtype = runtime_dtype(data_type);
        let (stored, inline) = match (data_type, dtype) {
            ("DT_HALF", _) => (DType::Float16, self.store.inline::<u8>(blob, 3)),
            (_, Some(DType::Float32)) => (DType::Float32, self.store.inline::<f32>(blob, 7)),
            (_, Some(DType::Int32)) if blob.has(6) => (DType::Int64, self.store.inline::<i64>(blob, 6)),
            (_, Some(DType::Int32)) => (DType::Int32, self.store.inline::<i32>(blob, 5)),
            (_, Some(DType::Int8)) => (DType::Int8, self.store.inline::<i8>(blob, 4)),
            _ => (dtype.unwrap_or(DType::String), self.store.inline::<u8>(blob, 3)),
        };
        let [array] = self.store.arrays(&mut self.model, blob, 9, [inline]);
        let this = self.next_op();
        let tensor = self.model.tensor_mut(id);
        tensor.dtype = dtype;
        tensor.layout = layout(options.text("dataFormat"));
        tensor.set_sizes(options.ints("dims").iter().copied());
        let needed = tensor.element_count().and_then(|count| stored.byte_length(count)).unwrap_or(u64::MAX);
        tensor.constant = Some(match &array.span {
            _ if stored == DType::String => {
                Constant::Strings(blob.vector::<Cow<str>>(8).iter().map(Into::into).collect())
            }
            // Benchmark models have their constants emptied.
            _ if array.length == 0 && needed > 0 => Constant::Absent,
            _ if array.length < needed => {
                self.store.add_misfit(this, format!("hold {} bytes, which is too few for its shape", array.length));
                Constant::Absent
            }
            Some(span) if Some(stored) != dtype && span.bytes.len() <= Constant::INLINE_BYTES / 2 => {
                Constant::Inline(to_32_bits(stored, &span.bytes).into())
            }
            Some(span) if Some(stored) != dtype => {
                Constant::Encoded(span.extent, Arc::new(move |bytes| Ok(to_32_bits(stored, bytes))))
            }
            _ => array.constant(),
        });
    }
}

/// The channels of a convolution, over all its groups.
#[derive(Clone, Copy)]
pub struct Projection {
    pub inputs: Option<i64>,
    pub outputs: i64,
    pub groups: i64,
}

fn to_32_bits(stored: DType, bytes: &[u8]) -> Vec<u8> {
    let convert = |number| match number {
        Number::Int(value) => (value.clamp(i32::MIN.into(), i32::MAX.into()) as i32).to_le_bytes(),
        Number::Float(value) => (value as f32).to_le_bytes(),
    };
    stored.decode(bytes).into_iter().flatten().flat_map(convert).collect()
}
