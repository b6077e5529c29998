//! Comparisons that hold for every value of the symbols, and the minima and maxima that they simplify.

use super::{Atom, Dim, Extreme, Repr, Term};

/// How many minima, maxima and quotients a proof may open, one inside another.
const PROOF_DEPTH: u32 = 4;
/// How many cases one proof may try in all.
const PROOF_STEPS: u32 = 48;

/// Floats, for their infinities. Only the sign of a bound is ever used.
#[derive(Clone, Copy)]
struct Interval(f64, f64);

impl Interval {
    const ANY: Self = Self(f64::NEG_INFINITY, f64::INFINITY);

    fn point(value: i64) -> Self {
        Self(value as f64, value as f64)
    }

    fn times(self, other: Self) -> Self {
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let corners =
            [product(self.0, other.0), product(self.0, other.1), product(self.1, other.0), product(self.1, other.1)];
        Self(corners.into_iter().fold(f64::INFINITY, f64::min), corners.into_iter().fold(f64::NEG_INFINITY, f64::max))
    }
}

impl Atom {
    fn interval(&self) -> Interval {
        match self {
            Self::Symbol(symbol) => Interval(symbol.least as f64, f64::INFINITY),
            Self::Quotient(numerator, divisor) => match (numerator.interval(), divisor.interval()) {
                (above, Interval(by, most)) if by == most && by > 0.0 => {
                    Interval((above.0 / by).floor(), (above.1 / by).floor())
                }
                (above, below) if above.0 >= 0.0 && below.0 >= 0.0 => Interval(0.0, above.1),
                _ => Interval::ANY,
            },
            Self::Extreme(extreme, choices) => {
                let pick = if *extreme == Extreme::Min { f64::min } else { f64::max };
                let intervals = choices.iter().map(Dim::interval);
                intervals.reduce(|a, b| Interval(pick(a.0, b.0), pick(a.1, b.1))).unwrap_or(Interval::ANY)
            }
        }
    }
}

impl Dim {
    /// Whether it is at least `bound` whatever the symbols are. False means "not proven".
    pub fn is_at_least(&self, bound: i64) -> bool {
        match self.int() {
            Some(value) => value >= bound,
            None => (self - bound).is_non_negative(PROOF_DEPTH, &mut { PROOF_STEPS }),
        }
    }

    /// Whether it is at most `other` whatever the symbols are. False means "not proven".
    pub fn is_at_most(&self, other: &Dim) -> bool {
        match (self.int(), other.int()) {
            (Some(a), Some(b)) => a <= b,
            _ => self.is_same(other) || (other - self).is_at_least(0),
        }
    }

    /// Always, never, or None where it depends on the symbols.
    pub fn equals(&self, other: &Dim) -> Option<bool> {
        match (self.int(), other.int()) {
            (Some(a), Some(b)) => Some(a == b),
            _ if self.is_same(other) => Some(true),
            _ => {
                let difference = self - other;
                (difference.is_at_least(1) || (-&difference).is_at_least(1)).then_some(false)
            }
        }
    }

    /// The minimum of the two.
    pub fn lesser(&self, other: &Dim) -> Dim {
        self.extreme(Extreme::Min, other)
    }

    /// The maximum of the two.
    pub fn greater(&self, other: &Dim) -> Dim {
        self.extreme(Extreme::Max, other)
    }

    /// 1 where it is below `other`, and otherwise 0.
    pub fn below(&self, other: &Dim) -> Dim {
        (other - self).greater(&0.into()).lesser(&Dim::ONE)
    }

    fn extreme(&self, extreme: Extreme, other: &Dim) -> Dim {
        let beats = |a: &Dim, b: &Dim| if extreme == Extreme::Min { a.is_at_most(b) } else { b.is_at_most(a) };
        if self.is_unknown() || other.is_unknown() {
            return Dim::UNKNOWN;
        } else if beats(self, other) {
            return self.clone();
        } else if beats(other, self) {
            return other.clone();
        }
        let mut choices: Vec<Dim> = Vec::new();
        for side in [self, other] {
            let nested = match side.as_atom() {
                Some(Atom::Extreme(inner, choices)) if *inner == extreme => choices,
                _ => std::slice::from_ref(side),
            };
            for choice in nested {
                if !choices.iter().any(|kept| beats(kept, choice)) {
                    choices.retain(|kept| !beats(choice, kept));
                    choices.push(choice.clone());
                }
            }
        }
        choices.sort_by(|a, b| a.int().is_some().cmp(&b.int().is_some()).then_with(|| a.cmp(b)));
        match &choices[..] {
            [only] => only.clone(),
            _ => Dim::atom(Atom::Extreme(extreme, choices.into())),
        }
    }

    fn interval(&self) -> Interval {
        match &self.0 {
            Repr::Int(value) => Interval::point(*value),
            Repr::Unknown => Interval::ANY,
            Repr::Sum(sum) => sum.terms.iter().fold(Interval::point(0), |total, term| {
                let product =
                    term.factors.iter().map(Atom::interval).fold(Interval::point(term.coefficient), Interval::times);
                Interval(total.0 + product.0, total.1 + product.1)
            }),
        }
    }

    fn is_non_negative(&self, depth: u32, steps: &mut u32) -> bool {
        let Interval(least, most) = self.interval();
        let Repr::Sum(sum) = &self.0 else { return least >= 0.0 };
        if least >= 0.0 || most < 0.0 || depth == 0 || *steps == 0 {
            return least >= 0.0;
        }
        *steps -= 1;
        sum.terms.iter().any(|term| self.is_non_negative_by_opening(term, depth - 1, steps))
    }

    /// Replaces one term that is a lone minimum, maximum or quotient by what bounds it.
    fn is_non_negative_by_opening(&self, term: &Term, depth: u32, steps: &mut u32) -> bool {
        let rest = || self - &Dim::from_terms(vec![term.clone()]);
        let scale = term.coefficient;
        match &term.factors[..] {
            [Atom::Extreme(extreme, choices)] => {
                let rest = rest();
                let holds = |choice: &Dim| (choice * scale + &rest).is_non_negative(depth, steps);
                if (*extreme == Extreme::Max) == (scale > 0) {
                    choices.iter().any(holds)
                } else {
                    choices.iter().all(holds)
                }
            }
            [Atom::Quotient(numerator, divisor)] if divisor.int().is_some_and(|by| by > 0) => {
                // k*(n//k) lies in n-(k-1)..=n, and a multiple of k that is above -k is not negative.
                let slack = divisor - 1;
                let bound = if scale > 0 { numerator - &slack } else { numerator.clone() };
                (rest() * divisor + bound * scale + slack).is_non_negative(depth, steps)
            }
            _ => false,
        }
    }
}
