//! Elements of small tensors, and arithmetic on them.

use std::fmt;

use super::{Axis, Dim};
use crate::model::{Binary, DType, Number, Unary};

/// The most elements that a tensor may have for its values to be followed.
pub const MAX_VALUES: usize = 64;

#[derive(Clone, Debug)]
pub enum Value {
    /// An integer or a bool. Its size is [`Dim::UNKNOWN`] for any element that is not known.
    Int(Axis),
    Float(f64),
    /// A float computed from sizes: a numerator over a positive denominator.
    Ratio(Box<(Axis, Dim)>),
}

impl Value {
    pub(super) fn unknown() -> Self {
        Dim::UNKNOWN.into()
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Int(axis) if axis.size.is_unknown())
    }

    pub fn int(&self) -> Option<i64> {
        match self {
            Self::Int(axis) => axis.size.int(),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            _ => self.int().map(|value| value as f64),
        }
    }

    pub(super) fn truth(&self) -> Option<bool> {
        match self {
            Self::Int(axis) => axis.size.equals(&0.into()).map(|zero| !zero),
            _ => self.number().map(|value| value != 0.0),
        }
    }

    /// As an integer, rounded towards zero.
    pub(super) fn to_axis(&self) -> Axis {
        match self {
            Self::Int(axis) => axis.clone(),
            Self::Float(value) => Dim::from((value.abs() < 9e18).then_some(*value as i64)).into(),
            Self::Ratio(ratio) => ratio.0.resized(divide_towards_zero(&ratio.0, &ratio.1)),
        }
    }

    /// As a fraction, where float32 arithmetic on it is exact: 0.5 and 2.0 are such, 0.7 is not.
    pub(super) fn exact_fraction(&self) -> Option<(Axis, Dim)> {
        let is_power_of_two = |denominator: &Dim| denominator.int().is_some_and(|by| (by as u64).is_power_of_two());
        match self {
            Self::Int(axis) => Some((axis.clone(), Dim::ONE)),
            Self::Ratio(ratio) => is_power_of_two(&ratio.1).then(|| (**ratio).clone()),
            Self::Float(value) => {
                let by = (0..=10).map(|shift| 1i64 << shift).find(|&by| (value * by as f64).fract() == 0.0)?;
                (value.abs() < 1e6).then(|| (((value * by as f64) as i64).into(), by.into()))
            }
        }
    }

    pub(super) fn ratio(numerator: Axis, denominator: Dim) -> Self {
        match (numerator.size.int(), denominator.int()) {
            (Some(above), Some(below)) => Self::Float(f64::from((above as f64 / below as f64) as f32)),
            _ if numerator.size.is_unknown() || !denominator.is_at_least(0) => Self::unknown(),
            _ => match numerator.size.exact_div(&denominator) {
                Some(whole) if whole.int().is_some() => Self::ratio(whole.into(), Dim::ONE),
                Some(whole) => Self::Ratio(Box::new((numerator.resized(whole), Dim::ONE))),
                None => Self::Ratio(Box::new((numerator, denominator))),
            },
        }
    }

    /// The value as a tensor of this type would hold it.
    pub(super) fn cast(&self, dtype: Option<DType>) -> Self {
        match (dtype, self.number()) {
            (Some(DType::Bool), _) => match self {
                Self::Int(axis) => differ(axis, &0.into()).into(),
                _ => Dim::from(self.truth().map(i64::from)).into(),
            },
            (Some(DType::Float64), Some(number)) => Self::Float(number),
            (Some(DType::Float32), Some(number)) => Self::Float(f64::from(number as f32)),
            (Some(DType::Float16), Some(number)) => Self::Float(half::f16::from_f64(number).into()),
            (Some(DType::Float32 | DType::Float64), None) => match self {
                Self::Int(axis) => Self::ratio(axis.clone(), Dim::ONE),
                _ => self.clone(),
            },
            (Some(dtype), _) if dtype.is_integer() => {
                let axis = self.to_axis();
                let bits = dtype.bits() - u32::from(dtype.is_signed_integer());
                let fits = match axis.size.int() {
                    Some(value) if value < 0 => dtype.is_signed_integer() && i128::from(value) >= -(1 << bits),
                    Some(value) => i128::from(value) < 1 << bits,
                    None => bits >= 31,
                };
                if fits { Self::Int(axis) } else { Self::unknown() }
            }
            _ => Self::unknown(),
        }
    }

    pub(super) fn unary(&self, function: Unary) -> Self {
        let rounded = |round: fn(&Dim, &Dim) -> Dim, ratio: &(Axis, Dim)| {
            Self::ratio(ratio.0.resized(round(&ratio.0.size, &ratio.1)), Dim::ONE)
        };
        match (function, self) {
            (Unary::Identity | Unary::Cast, _) | (Unary::Floor | Unary::Ceil | Unary::Round, Self::Int(_)) => {
                self.clone()
            }
            (Unary::Not, Self::Int(axis)) => (Dim::ONE - differ(axis, &0.into())).into(),
            (Unary::Neg, _) => self.binary(Binary::Mul, &(-1).into()),
            (Unary::Square, _) => self.binary(Binary::Mul, self),
            (Unary::Relu, _) => self.binary(Binary::Max, &0.into()),
            (Unary::Abs, _) => self.binary(Binary::Max, &self.unary(Unary::Neg)),
            (Unary::Floor, Self::Ratio(ratio)) => rounded(Dim::floor_div, ratio),
            (Unary::Ceil, Self::Ratio(ratio)) => rounded(Dim::ceil_div, ratio),
            (Unary::Round, Self::Ratio(ratio)) if ratio.1.is(1) => self.clone(),
            _ => match (function, self.number()) {
                (Unary::Floor, Some(value)) => Self::Float(value.floor()),
                (Unary::Ceil, Some(value)) => Self::Float(value.ceil()),
                (Unary::Round, Some(value)) => Self::Float(value.round_ties_even()),
                (Unary::Sqrt, Some(value)) => Self::Float(value.sqrt()),
                (Unary::Reciprocal, Some(value)) => Self::Float(value.recip()),
                (Unary::Sign, Some(value)) => Self::Float(if value == 0.0 { 0.0 } else { value.signum() }),
                _ => Self::unknown(),
            },
        }
    }

    pub(super) fn binary(&self, function: Binary, other: &Self) -> Self {
        match (self, other, self.number().zip(other.number())) {
            (Self::Int(a), Self::Int(b), _) => Self::Int(inherit(a, b, integer_binary(function, a, b))),
            (_, _, Some((a, b))) => float_binary(function, a, b),
            _ => fraction_binary(function, self, other).unwrap_or_else(Self::unknown),
        }
    }

    pub(super) fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        match (self.truth(), self, if_true, if_false) {
            (Some(true), ..) => if_true.clone(),
            (Some(false), ..) => if_false.clone(),
            (None, _, Self::Int(a), Self::Int(b)) if a.size.is_same(&b.size) => if_false.clone(),
            (None, Self::Int(flag), Self::Int(a), Self::Int(b)) => {
                Self::Int(inherit(a, b, (&a.size - &b.size) * &flag.size + &b.size))
            }
            _ => Self::unknown(),
        }
    }
}

/// A result takes its history from whichever operand has one.
fn inherit(a: &Axis, b: &Axis, size: Dim) -> Axis {
    let source = if a.origin.is_none() || (size.is_same(&b.size) && !size.is_same(&a.size)) { b } else { a };
    let result = source.resized(size);
    // Batch times heads is no batch.
    let keeps_role = !result.derived || (result.role != Some(super::Role::Batch) && a.origin.zip(b.origin).is_none());
    if keeps_role { result } else { result.with_role(None) }
}

fn divide_towards_zero(numerator: &Axis, divisor: &Dim) -> Dim {
    if numerator.is_non_negative() && divisor.is_at_least(0) {
        numerator.size.floor_div(divisor)
    } else {
        numerator.size.trunc_div(divisor)
    }
}

/// 1 where they differ, and otherwise 0.
fn differ(a: &Axis, b: &Axis) -> Dim {
    let apart = |size: &Axis, other: &Axis| size.is_non_negative() && other.size.int().is_some_and(|value| value < 0);
    match a.size.equals(&b.size) {
        Some(equal) => i64::from(!equal).into(),
        None if apart(a, b) || apart(b, a) => Dim::ONE,
        None => a.size.below(&b.size) + b.size.below(&a.size),
    }
}

fn integer_binary(function: Binary, left: &Axis, right: &Axis) -> Dim {
    let (a, b) = (&left.size, &right.size);
    match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul | Binary::And => a * b,
        Binary::Div => divide_towards_zero(left, b),
        Binary::FloorDiv => a.floor_div(b),
        Binary::Mod => a - &(a.floor_div(b) * b),
        Binary::Remainder => a - &(divide_towards_zero(left, b) * b),
        Binary::Pow => match b.int() {
            Some(exponent @ 0..=62) => Dim::product(std::iter::repeat_n(a, exponent as usize)),
            _ => Dim::UNKNOWN,
        },
        Binary::Min => a.lesser(b),
        Binary::Max | Binary::Or => a.greater(b),
        Binary::Equal => Dim::ONE - differ(left, right),
        Binary::NotEqual | Binary::Xor => differ(left, right),
        Binary::Less if left.is_non_negative() && b.is_at_most(&0.into()) => 0.into(),
        Binary::Less => a.below(b),
        Binary::Greater => b.below(a),
        Binary::LessOrEqual => Dim::ONE - b.below(a),
        Binary::GreaterOrEqual => Dim::ONE - integer_binary(Binary::Less, left, right),
        Binary::SquaredDifference | Binary::Select | Binary::Prelu | Binary::Other => Dim::UNKNOWN,
    }
}

fn float_binary(function: Binary, a: f64, b: f64) -> Value {
    let flag = |holds: bool| i64::from(holds).into();
    Value::Float(match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::FloorDiv => (a / b).floor(),
        Binary::Mod => a - (a / b).floor() * b,
        Binary::Remainder => a % b,
        Binary::Pow => a.powf(b),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::Equal => return flag(a == b),
        Binary::NotEqual => return flag(a != b),
        Binary::Less => return flag(a < b),
        Binary::LessOrEqual => return flag(a <= b),
        Binary::Greater => return flag(a > b),
        Binary::GreaterOrEqual => return flag(a >= b),
        _ => return Value::unknown(),
    })
}

fn fraction_binary(function: Binary, left: &Value, right: &Value) -> Option<Value> {
    let ((a, a_under), (b, b_under)) = (left.exact_fraction()?, right.exact_fraction()?);
    // Over the common denominator, most functions are those of the numerators.
    let (x, y) = (a.resized(&a.size * &b_under), b.resized(&b.size * &a_under));
    let over = |numerator: Dim, denominator: Dim| Value::ratio(inherit(&a, &b, numerator), denominator);
    Some(match function {
        Binary::Mul => over(&a.size * &b.size, a_under * b_under),
        Binary::Div => over(x.size, y.size),
        Binary::FloorDiv => over(x.size.floor_div(&y.size), Dim::ONE),
        Binary::Add | Binary::Sub | Binary::Min | Binary::Max | Binary::Mod | Binary::Remainder => {
            over(integer_binary(function, &x, &y), a_under * b_under)
        }
        Binary::Equal
        | Binary::NotEqual
        | Binary::Less
        | Binary::LessOrEqual
        | Binary::Greater
        | Binary::GreaterOrEqual => integer_binary(function, &x, &y).into(),
        _ => return None,
    })
}

impl From<Dim> for Value {
    fn from(value: Dim) -> Self {
        Self::Int(value.into())
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value.into())
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(value) => value.into(),
            Number::Float(value) => Self::Float(value),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(axis) => axis.size.fmt(f),
            Self::Float(value) => Number::Float(*value).fmt(f),
            Self::Ratio(ratio) if ratio.1.is(1) => ratio.0.size.fmt(f),
            Self::Ratio(ratio) => write!(f, "({})/({})", ratio.0.size, ratio.1),
        }
    }
}
