//! Lowers ncnn's layers to neutral semantics. Blobs have rank 1 to 4 and no batch axis; the outermost axis comes first.

use itertools::Itertools;

use super::arrays::{self, Blocks};
use super::{expression, param};
use crate::formats::layer_list::*;
use crate::model::*;

pub const INPUT: Operand = Operand::Input(0);
/// As a parameter, this means "not set" or "the rest".
pub const UNSET: i64 = -233;
const NO_BATCH_AXIS: i64 = 233;

/// What ncnn calls the axes at a rank.
pub fn axis_letters(rank: usize) -> Option<&'static str> {
    ["w", "hw", "chw", "cdhw"].get(rank.checked_sub(1)?).copied()
}

pub struct Layer {
    pub name: &'static str,
    pub params: Params,
    /// The number of inputs that are blobs. The layer's arrays follow them.
    pub blobs: usize,
    pub outputs: usize,
    /// The count that recent versions keep beside a blob's shape, for each input; None where it is not known.
    pub batches: Vec<Option<i64>>,
}

impl Layer {
    pub fn plan(&self, forms: &Forms) -> Option<Plan> {
        let mut planner = Planner { layer: self, forms, plan: Plan::default() };
        let last = planner.semantics()?;
        Some(planner.plan.then(last))
    }

    /// Where a Reshape puts the batch count into its input's shape, and which axis of its result it takes it from.
    pub fn batch_axes(&self) -> [Option<i64>; 2] {
        let axis = |name| Some(self.params.int(name)).filter(|&axis| self.name == "Reshape" && axis != NO_BATCH_AXIS);
        ["input_batch_axis", "output_batch_axis"].map(axis)
    }

    pub fn output_batch(&self) -> Option<i64> {
        match self.batch_axes() {
            [_, Some(axis)] => {
                let target =
                    Planner { layer: self, forms: &Forms::default(), plan: Plan::default() }.reshape_target()?;
                let position = usize::try_from(if axis < 0 { axis + target.len() as i64 } else { axis }).ok()?;
                if let Size::Fixed(count @ 1..) = target.get(position)? { Some(*count) } else { None }
            }
            [Some(_), None] => Some(1),
            _ => self.batches.iter().try_fold(1, |most: i64, count| Some(most.max((*count)?))),
        }
    }
}

pub struct Planner<'a> {
    pub layer: &'a Layer,
    pub forms: &'a Forms<'a>,
    pub plan: Plan,
}

impl Planner<'_> {
    /// An input's size by ncnn's letter for it. An axis that the blob lacks has size 1.
    pub fn size(&self, input: usize, letter: char) -> Size {
        if letter == 'n' {
            return self.layer.batches.get(input).copied().flatten().map_or(Size::Fresh(b'n'), Size::Fixed);
        }
        let axis = self.forms.rank(input).and_then(axis_letters).map_or(Some(0), |letters| letters.find(letter));
        axis.map_or(1.into(), |axis| Size::Dim(Operand::Input(input), axis as i64))
    }

    /// Empty where the layer has no such expression, and None where it cannot be followed.
    pub fn expression(&self, name: &str) -> Option<Vec<Size>> {
        expression::evaluate(self.layer.params.text(name), |input, letter| self.size(input, letter))
    }

    /// The layer's axis. On a vector ncnn does not look at it.
    pub fn axis(&self) -> i64 {
        match self.layer.params.int("axis") {
            axis if axis == 0 || self.forms.rank(0) != Some(1) => axis,
            _ => 0,
        }
    }

    /// The last step. Those that lead up to it go into the plan.
    fn semantics(&mut self) -> Option<Semantics> {
        let Layer { name, params, blobs, outputs, .. } = self.layer;
        let mut per_channel = |count, function| per_channel(&mut self.plan, INPUT, 0, params.int(count), function);
        Some(match *name {
            "BatchNorm" => per_channel("channels", Unary::Normalize),
            "InstanceNorm" | "GroupNorm" if params.flag("affine") => per_channel("channels", Unary::Normalize),
            "InstanceNorm" => Semantics::map(INPUT, Unary::Normalize),
            "Scale" => per_channel("scale_data_size", Unary::Normalize),
            "Bias" => per_channel("bias_data_size", Unary::Other),
            "PReLU" => per_channel("num_slope", Unary::Activation),
            _ if arrays::is_convolution(name) => self.convolution(),
            "Pooling" | "Pooling1D" | "Pooling3D" => self.pooling()?,
            "Interp" => self.interp(),
            "Unfold" => self.unfold(),
            "Reshape" => self.reshape(),
            "Permute" => self.permute(),
            "Squeeze" => self.squeeze(),
            "Crop" => self.crop(),
            "Slice" => self.slice()?,
            "Padding" => self.padding(),
            "Tile" => self.tile(),
            "Split" => Semantics::Copies { input: INPUT },
            "Noop" if *blobs == 1 => Semantics::Copies { input: INPUT },
            "Noop" => Semantics::formula(
                Category::Shape,
                Operand::inputs(*outputs).into_iter().map(Output::like).collect_vec(),
            ),
            "MemoryData" => Semantics::cast(Operand::Input(*blobs), DType::Float32),
            "Flatten" => Semantics::Flatten { input: INPUT, first: 0, last: -1 },
            "ExpandDims" if params.ints("axes").is_empty() => Semantics::map(INPUT, Unary::Identity),
            "ExpandDims" => Semantics::unsqueeze(INPUT, Operand::Ints(params.ints("axes").to_vec())),
            "Concat" => Semantics::concat(Operand::inputs(*blobs), self.axis()),
            "PixelShuffle" => move_blocks(&INPUT, params.int("upscale_factor"), true),
            "Reorg" => move_blocks(&INPUT, params.int("stride"), false),
            "ShuffleChannel" => Semantics::formula(Category::Shape, [Output::like(INPUT)]),
            "CopyTo" | "Flip" => Semantics::formula(Category::Data, [Output::like(INPUT)]),
            "RotaryEmbed" => Semantics::formula(Category::Arithmetic, [Output::like(INPUT)]),
            "BinaryOp" | "Eltwise" => self.binary(),
            "UnaryOp" => Semantics::map(INPUT, params.member("op_type").and_then(unary).unwrap_or(Unary::Other)),
            "Reduction" => self.reduction(),
            // Its axis then meant something else, and ncnn refuses the file.
            "Softmax" if params.flag("axis") && !params.flag("fixbug0") => Semantics::map(INPUT, Unary::Activation),
            "Softmax" => Semantics::along(INPUT, AxisFunction::Softmax, self.axis()),
            "CumulativeSum" => Semantics::along(INPUT, AxisFunction::Cumulative, self.axis()),
            "LayerNorm" => self.normalization(AxisFunction::Normalize),
            "RMSNorm" => self.normalization(AxisFunction::Scale),
            "GLU" => gated_unit(&INPUT, self.axis()),
            "InnerProduct" => self.inner_product(),
            "Gemm" => self.gemm(),
            "MatMul" => {
                let transpose = [false, params.flag("transB") && self.forms.rank(1) != Some(1)];
                let product =
                    Semantics::MatMul { left: INPUT, right: Operand::Input(1), transpose, dtype: Type::Natural };
                let is_scalar = [0, 1].map(|input| self.forms.rank(input)) == [Some(1); 2];
                self.at_least_vector(product, is_scalar)
            }
            "Einsum" => {
                let equation = param::letters(params.ints("equation"));
                let is_scalar = equation == "ii" || equation.ends_with("->");
                self.at_least_vector(Semantics::Einsum { equation, operands: Operand::inputs(*blobs) }, is_scalar)
            }
            "Quantize" | "Requantize" => {
                Semantics::Map { input: INPUT, function: Unary::Quantize, dtype: DType::Int8.into() }
            }
            "Dequantize" => Semantics::Map { input: INPUT, function: Unary::Quantize, dtype: DType::Float32.into() },
            "Cast" => Semantics::cast(INPUT, params.member("type_to").and_then(DType::from_name)),
            _ => match unary(name) {
                Some(function) => Semantics::map(INPUT, function),
                None => self.by_formula()?,
            },
        })
    }

    fn at_least_vector(&mut self, step: Semantics, is_scalar: bool) -> Semantics {
        if is_scalar { Semantics::unsqueeze(self.plan.push(step), Operand::Ints(vec![0])) } else { step }
    }

    fn binary(&self) -> Semantics {
        let params = &self.layer.params;
        let name = params.member("op_type").unwrap_or_default();
        let reversed = name.strip_prefix('R').filter(|rest| rest.starts_with(char::is_uppercase));
        let function = match reversed.unwrap_or(name) {
            "Add" => Binary::Add,
            "Sub" => Binary::Sub,
            "Mul" => Binary::Mul,
            "Div" => Binary::Div,
            "Max" => Binary::Max,
            "Min" => Binary::Min,
            "Pow" => Binary::Pow,
            "Fmod" => Binary::Remainder,
            "Remainder" => Binary::Mod,
            "FloorDivide" => Binary::FloorDiv,
            _ => Binary::Other,
        };
        let with_scalar = || vec![INPUT, Operand::Float(params.float("b"))];
        let mut operands = if params.flag("with_scalar") { with_scalar() } else { Operand::inputs(self.layer.blobs) };
        if reversed.is_some() {
            operands.reverse();
        }
        let stretch = if self.layer.name == "Eltwise" { Stretch::Never } else { Stretch::Any };
        let broadcast = Broadcast { align: Align::First, stretch, mixed_types: true };
        Semantics::Elementwise { function, operands, broadcast, dtype: DType::Float32.into() }
    }

    fn reduction(&mut self) -> Semantics {
        let params = &self.layer.params;
        let function = params.member("operation").map_or(Reduction::Other, reduction);
        // Old files count a batch axis. Read that way, the rest of the graph can still be checked.
        let shift = i64::from(!params.flag("fixbug0"));
        let mut axes = params.ints("axes").iter().map(|&axis| if axis > 0 { axis - shift } else { axis }).collect_vec();
        let rank = self.forms.rank(0).map(|rank| rank as i64);
        let lists_all =
            rank.is_some_and(|rank| (0..rank).all(|axis| axes.contains(&axis) || axes.contains(&(axis - rank))));
        let reduces_all = params.flag("reduce_all") || rank == Some(1);
        if reduces_all && !axes.is_empty() && !lists_all {
            if rank.is_some_and(|rank| rank > 1) {
                let message = format!(
                    "The layer lists axes {axes:?}, but reduce_all is on, as it is by default. ncnn ignores the axes and \
                     reduces the whole blob to one number."
                );
                let help = "Add 1=0 to the layer's line.";
                self.plan.problems.push(Problem::new(ProblemKind::ReduceAxisEmpty, Severity::Warning, message, help));
            }
            axes.clear();
        }
        let (keep_dims, empty) =
            (params.flag("keepdims"), if reduces_all { EmptyAxes::All } else { EmptyAxes::Nothing });
        let axes = if axes.is_empty() { Operand::Absent } else { Operand::Ints(axes) };
        let reduce = Semantics::Reduce { input: INPUT, function, axes, keep_dims, empty, dtype: Type::Natural };
        self.at_least_vector(reduce, !keep_dims && (reduces_all || lists_all))
    }

    /// Works on as many of the last axes as hold `affine_size` elements, and never across channels.
    fn normalization(&mut self, function: AxisFunction) -> Semantics {
        let (params, rank) = (&self.layer.params, self.forms.rank(0).unwrap_or(1) as i64);
        let size = params.int("affine_size");
        let elements =
            |count: i64| (-count..0).try_fold(1i64, |product, axis| product.checked_mul(self.forms.size(0, axis)?));
        let most = (rank - 1).max(1);
        let count = (1..most).find(|&count| elements(count).is_none_or(|elements| elements == size)).unwrap_or(most);
        if let Some(elements) = elements(count).filter(|_| params.flag("affine")) {
            let normalised = (elements.into(), "the elements normalised together");
            self.plan.push(Semantics::require(Clash::Broadcast, normalised, (size.into(), "affine_size")));
        }
        Semantics::Along { input: INPUT, function, axes: Operand::Ints((-count..0).collect()), span: AxisSpan::Listed }
    }

    /// Takes each row of a matrix whose width fits the weights, and otherwise the whole blob as one vector.
    fn inner_product(&mut self) -> Semantics {
        let params = &self.layer.params;
        let (inputs, outputs) = (arrays::input_size(self.layer.name, params), params.int("num_output"));
        let axis = match (self.forms.rank(0), self.forms.size(0, 0), self.forms.size(0, 1)) {
            (None, ..) | (Some(2), _, None) => return unshaped(Category::Layer, &INPUT),
            (Some(2), _, width) if width == inputs => 1,
            (Some(2), Some(height), Some(width)) if height.checked_mul(width) != inputs => 1,
            _ => 0,
        };
        let is_int8 = params.flag("int8_scale_term");
        let input = if is_int8 { self.plan.push(Semantics::cast(INPUT, DType::Float32)) } else { INPUT };
        Semantics::Dense { input, axis, inputs, outputs }
    }

    fn gemm(&mut self) -> Semantics {
        let params = &self.layer.params;
        let [is_a_stored, is_b_stored] = ["constantA", "constantB"].map(|name| params.flag(name));
        let left = if is_a_stored { Operand::Input(self.layer.blobs) } else { self.matrix(0) };
        let stored_b = Operand::Input(self.layer.blobs + usize::from(is_a_stored));
        let right = match Blocks::of(params) {
            _ if !is_b_stored => self.matrix(usize::from(!is_a_stored)),
            // Packed weights are stored with fewer columns than they have.
            Some(_) => self.plan.push(shaped(
                Category::Shape,
                &stored_b,
                ["constantN", "constantK"].map(|name| params.int(name)),
            )),
            None => stored_b,
        };
        let transpose = ["transA", "transB"].map(|name| params.flag(name));
        let mut last = Semantics::MatMul { left, right, transpose, dtype: DType::Float32.into() };
        if params.flag("output_transpose") {
            last = Semantics::Transpose { input: self.plan.push(last), order: Operand::Absent };
        }
        if params.flag("output_N1M") {
            last = Semantics::unsqueeze(self.plan.push(last), Operand::Ints(vec![1]));
        }
        last
    }

    /// An input as Gemm sees it: at rank 3 each channel is a row.
    fn matrix(&mut self, slot: usize) -> Operand {
        let rows = match self.forms.rank(slot) {
            None | Some(2) => return Operand::Input(slot),
            Some(3) => self.size(slot, 'c'),
            Some(_) => self.size(slot, 'h'),
        };
        self.plan.push(shaped(Category::Shape, &Operand::Input(slot), [rows, self.size(slot, 'w')]))
    }
}
