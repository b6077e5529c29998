//! Finds values beyond float16 in the constants that ops compute with, reading a bounded amount of the file.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::{is_activation, numbers};
use crate::checks::Context;
use crate::model::{Category, Constant, DType, Number, OpId, Operand, Semantics, TensorId};
use crate::weights::{Data, FP16_MAX};

/// The most that one analysis reads, however large the model.
const MOST_CONSTANTS: usize = 256;
const MOST_BYTES: u64 = 16 << 20;
/// Of a larger constant, this many runs of `RUN` elements are read, from its start to its end. A mask is alike throughout.
const RUNS: u64 = 4;
const RUN: u64 = 4096;
/// A constant is followed through no more slices, reshapes and casts than this.
const LONGEST_CHAIN: usize = 8;

pub struct HugeConstants<'a, 'model> {
    context: &'a Context<'model>,
    read: RefCell<FxHashMap<TensorId, Option<f64>>>,
    bytes_left: Cell<u64>,
}

fn first_huge(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    values.into_iter().find(|value| value.is_finite() && value.abs() > FP16_MAX)
}

impl<'a, 'model> HugeConstants<'a, 'model> {
    pub fn new(context: &'a Context<'model>) -> Self {
        Self { context, read: RefCell::default(), bytes_left: MOST_BYTES.into() }
    }

    /// A finite value beyond float16 in an operand, or in the constant that the operand is cut or repeated from.
    pub fn in_operand(&self, op: OpId, operand: &Operand) -> Option<f64> {
        let (context, model) = (self.context, self.context.model);
        let slot = match (numbers(context, op, operand), operand) {
            (None, Operand::Input(slot)) => *slot,
            (known, _) => return first_huge(known?),
        };
        let is_wide = |&tensor: &TensorId| {
            matches!(context.shapes[tensor].dtype, Some(DType::Float32 | DType::Float64 | DType::Bfloat16))
                && !is_activation(context, tensor)
        };
        let earlier = |&tensor: &TensorId| {
            let maker = model[tensor].producer?;
            let only_moves = matches!(context.shapes.category(model, maker), Category::Shape | Category::Data);
            model[maker].input(0).filter(|input| only_moves && is_wide(input))
        };
        let source =
            std::iter::successors(model[op].input(slot).filter(is_wide), earlier).take(LONGEST_CHAIN).last()?;
        self.in_source(source)
    }

    fn in_source(&self, source: TensorId) -> Option<f64> {
        let (context, tensor) = (self.context, &self.context.model[source]);
        if let Some(values) = &context.shapes[source].values {
            return first_huge(values.iter().filter_map(|value| value.number()));
        }
        match (&tensor.constant, tensor.producer.map(|maker| (maker, context.steps(maker)))) {
            (Some(Constant::Inline(_)), _) => first_huge(tensor.small_values()?.into_iter().map(Number::as_f64)),
            (Some(_), _) => self.in_file(source),
            (None, Some((maker, [.., Semantics::Fill { value, .. }]))) => first_huge(numbers(context, maker, value)?),
            _ => None,
        }
    }

    fn in_file(&self, constant: TensorId) -> Option<f64> {
        let mut read = self.read.borrow_mut();
        if read.len() >= MOST_CONSTANTS {
            return *read.get(&constant)?;
        }
        *read.entry(constant).or_insert_with(|| self.sample(constant))
    }

    fn sample(&self, constant: TensorId) -> Option<f64> {
        let tensor = &self.context.model[constant];
        let count = tensor.element_count()?;
        // Data in a format's own encoding can only be decoded whole.
        let decoded =
            if matches!(tensor.constant, Some(Constant::Encoded(..))) { count } else { count.min(RUNS * RUN) };
        self.bytes_left.set(self.bytes_left.get().checked_sub(tensor.dtype?.byte_length(decoded)?)?);
        let data = Data::open(self.context.model, constant).ok()?;
        let stride = count.saturating_sub(RUN).div_ceil(RUNS - 1).max(RUN);
        let mut starts = (0..RUNS).map(|run| run * stride).take_while(|&start| start < count);
        starts.find_map(|start| first_huge(data.values(start..start + RUN).ok()?.into_iter().map(Number::as_f64)))
    }
}
