//! Lowers TNN's layers to neutral semantics.

use itertools::Itertools;

use super::proto;
use crate::formats::layer_list::*;
use crate::model::*;

/// What the files say of one of a layer's inputs.
pub struct Origin {
    pub role: Label,
    pub tensor: TensorId,
    pub stored_sizes: Option<Vec<i64>>,
    /// It belongs in the weights file, and is not there.
    pub is_absent: bool,
    /// A quantised layer writes it.
    pub is_quantized: bool,
    /// It is stored in fewer bits than it is computed with.
    pub is_narrow: bool,
}

pub struct Layer {
    pub name: &'static str,
    pub params: Params,
    /// The blobs, then the stored buffers.
    pub inputs: Vec<Origin>,
    pub blobs: usize,
    pub outputs: usize,
    pub quantized: bool,
    /// There is no weights file, so the layer runs as in a benchmark build.
    pub invents_weights: bool,
    /// Its buffers were stored without their dimensions.
    pub lacks_dims: bool,
}

impl Layer {
    pub fn plan(&self, forms: &Forms) -> Option<Plan> {
        let mut planner = Planner { layer: self, forms, plan: Plan::default() };
        let last = planner.semantics()?;
        Some(planner.plan.then(last))
    }

    fn stored(&self, role: &str) -> Option<usize> {
        (self.blobs..self.inputs.len()).find(|&slot| self.inputs[slot].role == role)
    }

    /// The sizes of a buffer that the weights file holds.
    pub fn stored_sizes(&self, role: &str) -> Option<&[i64]> {
        let origin = &self.inputs[self.stored(role)?];
        origin.stored_sizes.as_deref().filter(|_| !origin.is_absent)
    }

    /// Whether the layer has this blob, with something in it.
    pub fn is_given(&self, slot: usize) -> bool {
        let is_empty = |origin: &Origin| origin.stored_sizes.as_ref().is_some_and(|sizes| sizes.contains(&0));
        slot < self.blobs && !self.inputs[slot].is_absent && !is_empty(&self.inputs[slot])
    }

    /// A blob, or else the parameter that it would replace.
    fn blob_or_list(&self, slot: usize, name: &str) -> Operand {
        // The ends of slices are narrowed to 32 bits.
        let widen = |&value: &i64| if value == i64::from(i32::MAX) { i64::MAX } else { value };
        let list = self.params.ints(name);
        if self.is_given(slot) || (list.is_empty() && slot < self.blobs) {
            Operand::Input(slot)
        } else {
            Operand::Ints(list.iter().map(widen).collect())
        }
    }

    fn list(&self, name: &str) -> Operand {
        Operand::Ints(self.params.ints(name).to_vec())
    }
}

pub struct Planner<'a> {
    pub layer: &'a Layer,
    pub forms: &'a Forms<'a>,
    pub plan: Plan,
}

impl Planner<'_> {
    /// An input, after the conversion that the runtime inserts between quantised layers and others.
    pub fn input(&mut self, slot: usize) -> Operand {
        let dtype = match self.layer.inputs.get(slot) {
            Some(origin) if self.layer.quantized && !origin.is_quantized => DType::Int8,
            Some(origin) if !self.layer.quantized && (origin.is_quantized || origin.is_narrow) => DType::Float32,
            _ => return Operand::Input(slot),
        };
        self.plan.push(Semantics::cast(Operand::Input(slot), dtype))
    }

    fn blobs(&mut self) -> Vec<Operand> {
        (0..self.layer.blobs).map(|slot| self.input(slot)).collect()
    }

    /// The last step. Those that lead up to it go into the plan.
    fn semantics(&mut self) -> Option<Semantics> {
        let Layer { name, params, .. } = self.layer;
        Some(match *name {
            "Convolution" | "Convolution1D" | "Convolution3D" | "Deconvolution" => self.convolution()?,
            "Pooling" | "Pooling1D" | "Pooling3D" => self.pooling()?,
            "Upsample" => self.upsample(),
            "Add" => self.binary(Binary::Add),
            "Sub" => self.binary(Binary::Sub),
            "Mul" => self.binary(Binary::Mul),
            "Div" => self.binary(Binary::Div),
            "Maximum" => self.binary(Binary::Max),
            "Minimum" => self.binary(Binary::Min),
            "SquaredDifference" => self.binary(Binary::SquaredDifference),
            "And" => self.binary(Binary::And),
            "Equal" => self.binary(Binary::Equal),
            "Greater" => self.binary(Binary::Greater),
            "Less" => self.binary(Binary::Less),
            "HardSwish" if !self.layer.inputs.iter().map(|origin| origin.tensor).all_equal() => {
                self.binary(Binary::Other)
            }
            "Where" => Semantics::elementwise(Binary::Select, [2, 0, 1].map(|slot| self.input(slot))),
            "MatMul" => {
                let slots = if self.layer.blobs == 1 && params.int("weight_position") == 0 { [1, 0] } else { [0, 1] };
                let [left, right] = slots.map(|slot| self.input(slot));
                Semantics::matmul(left, right)
            }
            "Concat" => Semantics::concat(self.blobs(), params.int("axis")),
            // A comma would end the record.
            "Einsum" => {
                Semantics::Einsum { equation: params.text("equation").replace(';', ","), operands: self.blobs() }
            }
            "Gather" => {
                let data = self.input(self.layer.stored("data").unwrap_or(0));
                let indices = Operand::Input(self.layer.stored("indices").or(self.layer.blobs.checked_sub(1))?);
                Semantics::Gather { input: data, indices, axis: Operand::Int(params.int("axis")), batch_dims: 0 }
            }
            "Const" => Semantics::Copies { input: self.input(self.layer.stored("value")?) },
            "ConstantOfShape" => {
                let value = Operand::Input(self.layer.stored("value")?);
                Semantics::Fill { shape: Operand::Input(0), dtype: value.clone().into(), value }
            }
            _ => {
                let input = self.input(0);
                self.arrangement(&input).or_else(|| self.computation(&input)).or_else(|| self.by_formula(&input))?
            }
        })
    }

    fn binary(&mut self, function: Binary) -> Semantics {
        let mut operands = self.blobs();
        let mut broadcast = Broadcast::NUMPY;
        let mut dtype = Type::Natural;
        if let (Some(slot), [input]) = (self.layer.stored("operand"), &operands[..]) {
            let Some(stored) = self.stored_operand(slot, input) else { return unshaped(Category::Arithmetic, input) };
            (broadcast.mixed_types, dtype) = (true, input.clone().into());
            operands.insert(usize::from(self.layer.params.int("weight_input_index") != 0), stored);
        }
        if matches!(function, Binary::Equal | Binary::Greater | Binary::Less) {
            dtype = DType::Int8.into();
        }
        Semantics::Elementwise { function, operands, broadcast, dtype }
    }

    /// An operand stored without dimensions is placed by its number of elements. An invented one has one per channel.
    fn stored_operand(&mut self, slot: usize, input: &Operand) -> Option<Operand> {
        let origin = &self.layer.inputs[slot];
        let count = match origin.stored_sizes.as_deref() {
            None if self.layer.invents_weights => None,
            Some(&[count]) if self.layer.lacks_dims && count != 1 => Some(count),
            _ => return Some(Operand::Input(slot)),
        };
        let sizes = self.forms.get(0)?.sizes.as_deref()?;
        let rank = sizes.len();
        let holds = |axes: &std::ops::Range<usize>| -> Option<bool> {
            let Some(sizes) = sizes.get(axes.clone()) else { return Some(false) };
            Some(element_count(&sizes.iter().copied().collect::<Option<Vec<_>>>()?) == count)
        };
        let places = [1..2, 1..rank, 3..4, 2..rank];
        let axes = match places.iter().find(|axes| count.is_none() || holds(axes) == Some(true)) {
            Some(axes) => axes.clone(),
            None if places.iter().any(|axes| holds(axes).is_none()) => return None,
            // Shown against the channels, which it then fails to match.
            None => {
                let sizes = (0..rank).map(|axis| if axis == 1 { count } else { Some(1) }).collect::<Option<_>>()?;
                return Some(self.plan.push(Semantics::reshape(Operand::Input(slot), Operand::Ints(sizes))));
            }
        };
        let size = |axis| if axes.contains(&axis) { Size::Dim(input.clone(), axis as i64) } else { 1.into() };
        let shape = self.plan.push(Semantics::sizes((0..rank).map(size).collect_vec()));
        Some(self.plan.push(Semantics::reshape(Operand::Input(slot), shape)))
    }

    /// Layers that move or select elements.
    fn arrangement(&mut self, input: &Operand) -> Option<Semantics> {
        let (layer, params, input) = (self.layer, &self.layer.params, input.clone());
        let axis = params.int("axis");
        Some(match layer.name {
            "Split" => Semantics::Copies { input },
            "ShuffleChannel" => Semantics::formula(Category::Shape, [Output::like(input)]),
            "Reshape" => {
                let shape = match layer.blob_or_list(1, "shape") {
                    Operand::Ints(sizes) => {
                        Operand::Ints([vec![0; axis.clamp(0, MAX_RANK as i64) as usize], sizes].concat())
                    }
                    blob => blob,
                };
                Semantics::reshape(input, shape)
            }
            "Flatten" => Semantics::Matrix { input, axis },
            "Squeeze" if params.ints("axes").is_empty() => Semantics::map(input, Unary::Identity),
            "Squeeze" => Semantics::squeeze(input, layer.list("axes")),
            "Unsqueeze" => Semantics::Unsqueeze { input, axes: layer.list("axes"), one_by_one: true },
            "Permute" => {
                let listed = params.ints("order");
                let unlisted = (0..self.forms.rank(0).unwrap_or(0) as i64).filter(|axis| !listed.contains(axis));
                Semantics::Transpose { input, order: Operand::Ints(listed.iter().copied().chain(unlisted).collect()) }
            }
            "SplitV" => {
                let sizes = if params.ints("slices").is_empty() { Operand::Absent } else { layer.list("slices") };
                Semantics::Split { input, axis: Operand::Int(axis), sizes, count: layer.outputs, drop_axis: false }
            }
            "StridedSlice" if layer.blobs > 1 => {
                Semantics::formula(Category::Data, [Output::shaped_like(input, Operand::Input(1))])
            }
            "StridedSlice" => {
                let ends = Operand::Ints(
                    params.ints("ends").iter().map(|&end| if end == 0 { i64::MAX } else { end }).collect(),
                );
                Slice { input, starts: layer.list("begins"), ends, steps: layer.list("strides"), ..Slice::default() }
                    .into()
            }
            "StridedSliceV2" => {
                let (starts, ends) = (layer.blob_or_list(1, "begins"), layer.blob_or_list(2, "ends"));
                Slice {
                    input,
                    starts,
                    ends,
                    axes: layer.list("axes"),
                    steps: layer.list("strides"),
                    ..Slice::default()
                }
                .into()
            }
            "Pad" => {
                let amounts = ["pad_channel", "pad_height", "pad_width"].map(|name| params.ints(name)).concat();
                let (amounts, axes) = (Operand::Ints(amounts), Operand::Ints(vec![1, 2, 3]));
                Semantics::Pad { input, amounts, order: PadOrder::Pairs, axes }
            }
            "PadV2" => {
                let amounts = layer.blob_or_list(1, "pads");
                Semantics::Pad { input, amounts, order: PadOrder::BeforesThenAfters, axes: Operand::Absent }
            }
            "Expand" => Semantics::Expand { input, shape: layer.blob_or_list(1, "shape") },
            "Tile" => Semantics::Tile { input, repeats: layer.blob_or_list(1, "repeats") },
            "GatherND" => Semantics::GatherNd { input, indices: Operand::Input(1), batch_dims: 0 },
            "Scatter" | "ScatterND" | "ScatterElements" => Semantics::formula(Category::Data, [Output::like(input)]),
            "PixelShuffle" => move_blocks(&input, params.int("upscale_factor"), true),
            "Reorg" => move_blocks(&input, params.int("stride"), params.flag("forward")),
            "Shape" => Semantics::ShapeOf { input, start: 0, end: None, dtype: DType::Int32 },
            "Size" => Semantics::Sizes { sizes: vec![Size::Count(input)], scalar: false, dtype: DType::Int32 },
            "Range" => {
                Semantics::Range { start: input, end: Operand::Input(1), step: Operand::Input(2), dtype: Type::Natural }
            }
            "Cast" => Semantics::cast(input, proto::dtype(params.int("to"))),
            "Reformat" => Semantics::cast(input, proto::dtype(params.int("dst_type"))),
            _ => return None,
        })
    }

    fn computation(&mut self, input: &Operand) -> Option<Semantics> {
        let (layer, params, input) = (self.layer, &self.layer.params, input.clone());
        let axis = params.int("axis");
        let count = |role| layer.stored_sizes(role).and_then(element_count).unwrap_or_default();
        Some(match layer.name {
            "InnerProduct" => {
                let inputs = layer.stored_sizes("weight").and_then(|sizes| sizes.last().copied());
                Semantics::Dense { input, axis, inputs, outputs: params.int("num_output") }
            }
            "BatchNormCxx" | "InstBatchNormCxx" | "Scale" => {
                per_channel(&mut self.plan, input, 1, count("scale"), Unary::Normalize)
            }
            "BiasAdd" => per_channel(&mut self.plan, input, 1, count("bias"), Unary::Other),
            "PReLU" if params.flag("channel_shared") => Semantics::map(input, Unary::Activation),
            "PReLU" => per_channel(&mut self.plan, input, 1, count("slope"), Unary::Activation),
            "Softmax" | "LogSoftmax" => Semantics::along(input, AxisFunction::Softmax, axis),
            "Normalize" if !params.flag("across_spatial") => Semantics::along(input, AxisFunction::Scale, axis),
            "LayerNorm" => {
                let axes = Operand::Ints((-params.int("reduce_dims_size").min(MAX_RANK as i64)..0).collect());
                Semantics::Along { input, function: AxisFunction::Normalize, axes, span: AxisSpan::Listed }
            }
            "ArgMaxOrMin" => Semantics::Reduce {
                input,
                function: if params.flag("mode") { Reduction::ArgMax } else { Reduction::ArgMin },
                axes: Operand::Int(axis),
                keep_dims: params.flag("keep_dims"),
                empty: EmptyAxes::All,
                dtype: DType::Int32.into(),
            },
            "TopK" => {
                let size = Size::Dim(input.clone(), axis);
                let k = match params.int("k") {
                    _ if layer.is_given(1) => size.min(Size::Value(Operand::Input(1), 0)),
                    k if k > 0 => size.min(k),
                    _ => size,
                };
                Semantics::TopK { input, k: self.plan.push(Semantics::sizes([k])), axis, index_type: DType::Int32 }
            }
            "GLU" => gated_unit(&input, axis),
            "Inverse" => Semantics::formula(Category::Arithmetic, [Output::like(input)]),
            name => match name.strip_prefix("Reduce") {
                Some(function) => self.reduce(input, reduction(function)),
                None => Semantics::map(input, unary(name)?),
            },
        })
    }

    fn reduce(&self, input: Operand, function: Reduction) -> Semantics {
        let layer = self.layer;
        // The runtime ignores a second input. That is harmless for a constant, which the converter copies into the list.
        let has_runtime_axes = layer.is_given(1) && layer.inputs[1].stored_sizes.is_none();
        let axes = if has_runtime_axes { Operand::Input(1) } else { layer.list("axes") };
        Semantics::reduce(input, function, axes, layer.params.flag("keep_dims"))
    }
}
