//! Sizes as canonical expressions over symbols.
//!
//! A size is a polynomial whose factors are symbols, floor divisions, minima and maxima. Arithmetic keeps it in one
//! canonical form, so that a stride-2 convolution's `(height + 2 - 3)//2 + 1` reads `(height + 1)//2`, and two routes
//! to the same size compare equal. Overflow, or growth past a size cap, gives [`Dim::UNKNOWN`].

mod bounds;
mod display;
mod divide;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use super::Unknown;
use crate::model::TensorId;

/// The most symbols and operators that an expression may hold.
const MAX_WEIGHT: u32 = 96;

/// A named size. Symbols of one inference are told apart, and ordered, by `number`.
#[derive(Debug)]
pub struct Symbol {
    pub number: u32,
    pub name: String,
    /// The smallest value it is taken to have.
    pub least: i64,
    pub source: SymbolSource,
}

#[derive(Clone, Debug)]
pub enum SymbolSource {
    /// An open dimension of an input: the first that has this name.
    Input { tensor: TensorId, axis: usize },
    /// A size that inference could not work out.
    Fresh(Unknown),
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Symbol {}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Symbol {
    fn cmp(&self, other: &Self) -> Ordering {
        self.number.cmp(&other.number)
    }
}

/// A size, or any other integer that inference follows. `==` compares spelling; [`Dim::equals`] compares values.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dim(Repr);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Repr {
    Int(i64),
    Sum(Arc<Sum>),
    Unknown,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sum {
    /// Highest degree first; a constant term is last and has no factors.
    terms: Vec<Term>,
    weight: u32,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    /// Sorted.
    factors: Vec<Atom>,
    coefficient: i64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Atom {
    Symbol(Arc<Symbol>),
    Quotient(Dim, Dim),
    Extreme(Extreme, Arc<[Dim]>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extreme {
    Min,
    Max,
}

impl Atom {
    fn weight(&self) -> u32 {
        match self {
            Self::Symbol(_) => 1,
            Self::Quotient(numerator, divisor) => 1 + numerator.weight() + divisor.weight(),
            Self::Extreme(_, choices) => 1 + choices.iter().map(Dim::weight).sum::<u32>(),
        }
    }
}

impl Term {
    fn constant(coefficient: i64) -> Self {
        Self { factors: Vec::new(), coefficient }
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let factors = itertools::merge(&self.factors, &other.factors).cloned().collect();
        Some(Self { factors, coefficient: self.coefficient.checked_mul(other.coefficient)? })
    }
}

impl Dim {
    /// Absorbs all arithmetic. A finished shape never holds it: inference puts a fresh symbol in its place.
    pub const UNKNOWN: Self = Self(Repr::Unknown);
    pub const ONE: Self = Self(Repr::Int(1));

    pub fn symbol(symbol: Arc<Symbol>) -> Self {
        Self::atom(Atom::Symbol(symbol))
    }

    pub fn int(&self) -> Option<i64> {
        match self.0 {
            Repr::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn is(&self, value: i64) -> bool {
        self.int() == Some(value)
    }

    pub fn is_unknown(&self) -> bool {
        self.0 == Repr::Unknown
    }

    /// Whether both are known, and are the same expression.
    pub fn is_same(&self, other: &Self) -> bool {
        !self.is_unknown() && self == other
    }

    /// The symbol, where the expression is nothing more.
    pub fn as_symbol(&self) -> Option<&Arc<Symbol>> {
        match self.as_atom()? {
            Atom::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// Each symbol that it mentions, once.
    pub fn symbols(&self) -> Vec<Arc<Symbol>> {
        let mut found = Vec::new();
        self.find_symbol(&mut |symbol| {
            found.push(symbol.clone());
            None::<()>
        });
        found.sort();
        found.dedup();
        found
    }

    /// Why it cannot be worked out from the inputs' sizes, if it cannot.
    pub fn why_unknown(&self) -> Option<Unknown> {
        self.find_symbol(&mut |symbol| match &symbol.source {
            SymbolSource::Fresh(unknown) => Some(*unknown),
            SymbolSource::Input { .. } => None,
        })
    }

    /// Its value, given those of its symbols.
    pub fn evaluate(&self, value_of: &impl Fn(&Symbol) -> Option<i64>) -> Option<i64> {
        let Repr::Sum(sum) = &self.0 else { return self.int() };
        let atom = |atom: &Atom| match atom {
            Atom::Symbol(symbol) => value_of(symbol),
            Atom::Quotient(numerator, divisor) => {
                divide::floor(numerator.evaluate(value_of)?, divisor.evaluate(value_of)?)
            }
            Atom::Extreme(extreme, choices) => {
                let values = choices.iter().map(|choice| choice.evaluate(value_of));
                values.reduce(|a, b| Some(if *extreme == Extreme::Min { a?.min(b?) } else { a?.max(b?) }))?
            }
        };
        sum.terms.iter().try_fold(0i64, |total, term| {
            total.checked_add(
                term.factors.iter().try_fold(term.coefficient, |product, f| product.checked_mul(atom(f)?))?,
            )
        })
    }

    pub fn product<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> Self {
        dims.into_iter().fold(Self::ONE, |product, dim| &product * dim)
    }

    /// How long the expression is; 1 for a number.
    pub fn weight(&self) -> u32 {
        match &self.0 {
            Repr::Sum(sum) => sum.weight,
            _ => 1,
        }
    }

    fn find_symbol<T>(&self, test: &mut impl FnMut(&Arc<Symbol>) -> Option<T>) -> Option<T> {
        let Repr::Sum(sum) = &self.0 else { return None };
        sum.terms.iter().flat_map(|term| &term.factors).find_map(|atom| match atom {
            Atom::Symbol(symbol) => test(symbol),
            Atom::Quotient(numerator, divisor) => numerator.find_symbol(test).or_else(|| divisor.find_symbol(test)),
            Atom::Extreme(_, choices) => choices.iter().find_map(|choice| choice.find_symbol(test)),
        })
    }

    fn atom(atom: Atom) -> Self {
        Self::from_terms(vec![Term { factors: vec![atom], coefficient: 1 }])
    }

    fn as_atom(&self) -> Option<&Atom> {
        let Repr::Sum(sum) = &self.0 else { return None };
        match &sum.terms[..] {
            [Term { factors, coefficient: 1 }] if factors.len() == 1 => factors.first(),
            _ => None,
        }
    }

    fn terms(&self) -> Option<std::borrow::Cow<'_, [Term]>> {
        match &self.0 {
            Repr::Int(0) => Some(Vec::new().into()),
            Repr::Int(value) => Some(vec![Term::constant(*value)].into()),
            Repr::Sum(sum) => Some(sum.terms[..].into()),
            Repr::Unknown => None,
        }
    }

    fn from_terms(mut terms: Vec<Term>) -> Self {
        terms.sort_by(|a, b| b.factors.len().cmp(&a.factors.len()).then_with(|| a.factors.cmp(&b.factors)));
        let mut overflowed = false;
        terms.dedup_by(|later, earlier| {
            let alike = later.factors == earlier.factors;
            if alike {
                let (sum, overflow) = earlier.coefficient.overflowing_add(later.coefficient);
                earlier.coefficient = sum;
                overflowed |= overflow;
            }
            alike
        });
        terms.retain(|term| term.coefficient != 0);
        let weight = terms.iter().map(|term| 1 + term.factors.iter().map(Atom::weight).sum::<u32>()).sum();
        match &terms[..] {
            _ if overflowed || weight > MAX_WEIGHT => Self::UNKNOWN,
            [] => 0.into(),
            [only] if only.factors.is_empty() => only.coefficient.into(),
            _ => Self(Repr::Sum(Arc::new(Sum { terms, weight }))),
        }
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Self {
        Self(Repr::Int(value))
    }
}

impl From<Option<i64>> for Dim {
    fn from(value: Option<i64>) -> Self {
        value.map_or(Self::UNKNOWN, Self::from)
    }
}

impl Add for &Dim {
    type Output = Dim;

    fn add(self, other: &Dim) -> Dim {
        match (self.int(), other.int()) {
            (Some(a), Some(b)) => a.checked_add(b).into(),
            (Some(0), _) => other.clone(),
            (_, Some(0)) => self.clone(),
            _ => self.terms().zip(other.terms()).map_or(Dim::UNKNOWN, |(a, b)| Dim::from_terms([a, b].concat())),
        }
    }
}

impl Mul for &Dim {
    type Output = Dim;

    fn mul(self, other: &Dim) -> Dim {
        match (self.int(), other.int()) {
            (Some(a), Some(b)) => a.checked_mul(b).into(),
            (Some(0), _) | (_, Some(0)) => 0.into(),
            (Some(1), _) => other.clone(),
            (_, Some(1)) => self.clone(),
            _ => {
                let Some((left, right)) = self.terms().zip(other.terms()) else { return Dim::UNKNOWN };
                let products = left.iter().flat_map(|a| right.iter().map(move |b| a.times(b)));
                products.collect::<Option<_>>().map_or(Dim::UNKNOWN, Dim::from_terms)
            }
        }
    }
}

impl Sub for &Dim {
    type Output = Dim;

    fn sub(self, other: &Dim) -> Dim {
        match (self.int(), other.int()) {
            (Some(a), Some(b)) => a.checked_sub(b).into(),
            _ => self + &-other,
        }
    }
}

impl Neg for &Dim {
    type Output = Dim;

    fn neg(self) -> Dim {
        self * &Dim::from(-1)
    }
}

/// The same operators for owned values and plain numbers.
macro_rules! forward {
    ($($trait:ident $method:ident,)*) => {$(
        impl $trait<&Dim> for Dim {
            type Output = Dim;

            fn $method(self, other: &Dim) -> Dim {
                (&self).$method(other)
            }
        }

        impl $trait for Dim {
            type Output = Dim;

            fn $method(self, other: Dim) -> Dim {
                (&self).$method(&other)
            }
        }

        impl $trait<i64> for &Dim {
            type Output = Dim;

            fn $method(self, other: i64) -> Dim {
                self.$method(&Dim::from(other))
            }
        }

        impl $trait<i64> for Dim {
            type Output = Dim;

            fn $method(self, other: i64) -> Dim {
                (&self).$method(other)
            }
        }
    )*};
}

forward! { Add add, Sub sub, Mul mul, }
