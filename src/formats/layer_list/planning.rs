//! Pieces of plans that both formats use.

use std::cell::Cell;

use crate::model::{
    Category, Clash, Form, Lowering, Operand, Output, Part, Plan, Reduction, Semantics, Size, Type, Unary,
};

/// What is known of a layer's inputs while its plan is made.
#[derive(Default)]
pub struct Forms<'a> {
    forms: &'a [Form],
    consulted: Cell<bool>,
}

impl Forms<'_> {
    pub fn get(&self, input: usize) -> Option<&Form> {
        self.consulted.set(true);
        self.forms.get(input)
    }

    pub fn rank(&self, input: usize) -> Option<usize> {
        self.get(input)?.rank()
    }

    pub fn size(&self, input: usize, axis: i64) -> Option<i64> {
        self.get(input)?.size(axis)
    }
}

/// A fixed plan if `plan` never looks at the inputs, and otherwise a late one.
pub fn lowering(plan: impl Fn(&Forms) -> Option<Plan> + Send + Sync + 'static) -> Lowering {
    let nothing = Forms::default();
    let fixed = plan(&nothing);
    if nothing.consulted.get() {
        Lowering::late(move |forms| plan(&Forms { forms, consulted: Cell::default() }))
    } else {
        fixed.map_or(Lowering::Opaque, Lowering::Plan)
    }
}

/// One result with the type of `input` and this shape.
pub fn shaped<P: Into<Part>>(category: Category, input: &Operand, shape: impl IntoIterator<Item = P>) -> Semantics {
    Semantics::formula(category, [Output::new(input.clone(), shape)])
}

/// For a layer whose inputs are too little known to give it a shape. It still has its category.
pub fn unshaped(category: Category, input: &Operand) -> Semantics {
    Semantics::formula(category, [Output { dtype: Type::Like(input.clone()), shape: None }])
}

/// The shape of `input` with one axis replaced by any number of others.
pub fn replace_axis(input: &Operand, axis: i64, sizes: impl IntoIterator<Item = Size>) -> Vec<Part> {
    let after = (axis != -1).then(|| Part::Span(input.clone(), axis.saturating_add(1), None));
    [Part::Span(input.clone(), 0, Some(axis))]
        .into_iter()
        .chain(sizes.into_iter().map(Part::One))
        .chain(after)
        .collect()
}

/// Halves an axis, one half gating the other.
pub fn gated_unit(input: &Operand, axis: i64) -> Semantics {
    shaped(Category::Activation, input, replace_axis(input, axis, [Size::Dim(input.clone(), axis) / 2]))
}

/// Moves square blocks between the channels and the last two axes.
pub fn move_blocks(input: &Operand, block: i64, to_space: bool) -> Semantics {
    let [channels, height, width] = [-3, -2, -1].map(|axis| Size::Dim(input.clone(), axis));
    let sizes = if to_space {
        [channels / (block * block), height * block, width * block]
    } else {
        [channels * (block * block), height / block, width / block]
    };
    shaped(Category::Shape, input, [Part::Span(input.clone(), 0, Some(-3))].into_iter().chain(sizes.map(Part::One)))
}

/// A layer that holds `count` values, one for each index along `axis` or a single one for all.
pub fn per_channel(plan: &mut Plan, input: Operand, axis: i64, count: i64, function: Unary) -> Semantics {
    if count > 1 {
        let channels = (Size::Dim(input.clone(), axis), "the input's channels");
        plan.push(Semantics::require(
            Clash::Broadcast,
            channels,
            (count.into(), "the channels that it has weights for"),
        ));
    }
    Semantics::map(input, function)
}

/// The function of a layer or operation that is named after one, in any case.
pub fn unary(name: &str) -> Option<Unary> {
    Some(match name.to_ascii_lowercase().as_str() {
        "abs" | "absval" => Unary::Abs,
        "neg" => Unary::Neg,
        "not" => Unary::Not,
        "clip" | "relu6" => Unary::Clip,
        "bnll" | "celu" | "elu" | "gelu" | "hardsigmoid" | "hardswish" | "logsigmoid" | "mish" | "selu" | "shrink"
        | "softplus" | "softsign" | "swish" | "tanh" | "threshold" => Unary::Activation,
        "acos" | "asin" | "atan" | "bitshift" | "cos" | "erf" | "log" | "power" | "rsqrt" | "signedmul" | "sin"
        | "tan" => Unary::Other,
        "groupnorm" | "lrn" | "mvn" | "normalize" => Unary::Normalize,
        "deepcopy" | "dropout" | "packing" => Unary::Identity,
        other => return Unary::named(other),
    })
}

pub fn reduction(name: &str) -> Reduction {
    match name {
        "Sum" => Reduction::Sum,
        "AbsSum" | "L1" => Reduction::L1,
        "L2" => Reduction::L2,
        "SumSquare" => Reduction::SumSquare,
        "Mean" => Reduction::Mean,
        "Max" => Reduction::Max,
        "Min" => Reduction::Min,
        "Prod" => Reduction::Prod,
        "LogSum" => Reduction::LogSum,
        "LogSumExp" => Reduction::LogSumExp,
        _ => Reduction::Other,
    }
}
