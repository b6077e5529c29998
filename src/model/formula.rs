//! Result shapes written as arithmetic over the operands' sizes, for ops too rare to deserve a rule of their own.
//!
//! ```
//! use opscope::model::{Operand::Input, Output, Part, Size};
//!
//! // Depth to space with block size 2.
//! let dim = |axis| Size::Dim(Input(0), axis);
//! let output = Output::new(Input(0), [dim(0), dim(1) / 4, dim(2) * 2, dim(3) * 2]);
//! // All leading axes, then 10.
//! let scores = Output::new(Input(0), [Part::Span(Input(0), 0, Some(-1)), Size::from(10).into()]);
//! ```

use super::{DType, Operand};

#[derive(Clone, Debug, PartialEq)]
pub enum Size {
    Fixed(i64),
    /// An operand's size along an axis; negative axes count from the end.
    Dim(Operand, i64),
    /// An element of a small integer operand; negative positions count from the end.
    Value(Operand, i64),
    /// An operand's number of elements.
    Count(Operand),
    Rank(Operand),
    /// A size that depends on values. Within one op, the same key is the same size.
    Fresh(u8),
    Binary(SizeOp, Box<(Size, Size)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeOp {
    Add,
    Sub,
    Mul,
    FloorDiv,
    CeilDiv,
    Min,
    Max,
}

impl Size {
    /// The multiply-accumulates of applying each of the matrices to each of `rows` vectors.
    pub fn products(rows: Size, matrices: impl IntoIterator<Item = Operand>) -> Self {
        rows * matrices.into_iter().map(Self::Count).fold(Self::Fixed(0), std::ops::Add::add)
    }

    /// The multiply-accumulates of a recurrent layer on an input that starts with time and batch, in either order.
    /// `gates` counts those of both directions.
    pub fn recurrence(input: &Operand, gates: i64, hidden: i64) -> Self {
        let states = Self::Dim(input.clone(), 0) * Self::Dim(input.clone(), 1) * hidden;
        (Self::Count(input.clone()) + states) * hidden * gates
    }

    pub fn ceil_div(self, other: impl Into<Size>) -> Self {
        self.combine(SizeOp::CeilDiv, other)
    }

    pub fn min(self, other: impl Into<Size>) -> Self {
        self.combine(SizeOp::Min, other)
    }

    pub fn max(self, other: impl Into<Size>) -> Self {
        self.combine(SizeOp::Max, other)
    }

    fn combine(self, op: SizeOp, other: impl Into<Size>) -> Self {
        Self::Binary(op, Box::new((self, other.into())))
    }
}

impl From<i64> for Size {
    fn from(size: i64) -> Self {
        Self::Fixed(size)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<T: Into<Size>> std::ops::$trait<T> for Size {
            type Output = Size;

            fn $method(self, other: T) -> Size {
                self.combine(SizeOp::$op, other)
            }
        }
    )*};
}

operators! { Add add Add, Sub sub Sub, Mul mul Mul, Div div FloorDiv, }

/// A run of axes in a result's shape.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    One(Size),
    /// An operand's axes from a start up to an end, as a Python slice has them.
    Span(Operand, i64, Option<i64>),
    /// One axis per element of a small integer operand.
    Values(Operand),
}

impl From<Size> for Part {
    fn from(size: Size) -> Self {
        Self::One(size)
    }
}

impl From<i64> for Part {
    fn from(size: i64) -> Self {
        Self::One(size.into())
    }
}

/// A result's element type.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    /// What the step gives by itself: usually that of its first operand.
    #[default]
    Natural,
    Is(DType),
    Like(Operand),
    Unknown,
}

impl From<DType> for Type {
    fn from(dtype: DType) -> Self {
        Self::Is(dtype)
    }
}

impl From<Option<DType>> for Type {
    fn from(dtype: Option<DType>) -> Self {
        dtype.map_or(Self::Unknown, Self::Is)
    }
}

impl From<Operand> for Type {
    fn from(operand: Operand) -> Self {
        Self::Like(operand)
    }
}

/// One result of [`Semantics::Formula`](super::Semantics::Formula).
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub dtype: Type,
    /// None where even the rank depends on values.
    pub shape: Option<Vec<Part>>,
}

impl Output {
    pub fn new<P: Into<Part>>(dtype: impl Into<Type>, shape: impl IntoIterator<Item = P>) -> Self {
        Self { dtype: dtype.into(), shape: Some(shape.into_iter().map(Into::into).collect()) }
    }

    pub fn scalar(dtype: impl Into<Type>) -> Self {
        Self { dtype: dtype.into(), shape: Some(Vec::new()) }
    }

    /// The shape of an operand.
    pub fn shaped_like(dtype: impl Into<Type>, operand: Operand) -> Self {
        Self::new(dtype, [Part::Span(operand, 0, None)])
    }

    /// The shape and element type of an operand.
    pub fn like(operand: Operand) -> Self {
        Self::shaped_like(operand.clone(), operand)
    }
}
