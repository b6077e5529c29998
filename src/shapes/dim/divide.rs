//! Division, kept canonical: whole multiples move out of a quotient, and nested quotients merge.

use super::{Atom, Dim, Term};

/// Rounds down, as Python's `//` does.
pub(super) fn floor(numerator: i64, divisor: i64) -> Option<i64> {
    let quotient = numerator.checked_div(divisor)?;
    Some(quotient - i64::from(numerator % divisor != 0 && (numerator < 0) != (divisor < 0)))
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Term {
    fn divided_by(&self, divisor: &Term) -> Option<Term> {
        let mut factors = self.factors.clone();
        for factor in &divisor.factors {
            factors.remove(factors.iter().position(|own| own == factor)?);
        }
        let divides = self.coefficient.checked_rem(divisor.coefficient)? == 0;
        divides.then(|| Term { factors, coefficient: self.coefficient / divisor.coefficient })
    }
}

impl Dim {
    pub fn floor_div(&self, divisor: &Dim) -> Dim {
        match (self.int(), divisor.int()) {
            _ if self.is_unknown() || divisor.is_unknown() => Dim::UNKNOWN,
            (Some(numerator), Some(divisor)) => floor(numerator, divisor).into(),
            (_, Some(0)) => Dim::UNKNOWN,
            (_, Some(1)) => self.clone(),
            (_, Some(..0)) => (-self).floor_div(&-divisor),
            (_, Some(divisor)) => self.floor_div_by_number(divisor).unwrap_or(Dim::UNKNOWN),
            _ => self.exact_div(divisor).or_else(|| self.cancel_and_divide(divisor)).unwrap_or(Dim::UNKNOWN),
        }
    }

    pub fn ceil_div(&self, divisor: &Dim) -> Dim {
        match divisor.int() {
            Some(step @ 1..) if self.int().is_none() => (self + (step - 1)).floor_div(divisor),
            _ => -&(-self).floor_div(divisor),
        }
    }

    /// Rounds towards zero, as C's `/` does.
    pub fn trunc_div(&self, divisor: &Dim) -> Dim {
        match (self.int(), divisor.int()) {
            (Some(numerator), Some(divisor)) => numerator.checked_div(divisor).into(),
            (_, Some(..0)) => -&self.trunc_div(&-divisor),
            _ if !divisor.is_at_least(0) => Dim::UNKNOWN,
            _ if self.is_at_least(0) => self.floor_div(divisor),
            _ => self.exact_div(divisor).unwrap_or_else(|| {
                let zero = Dim::from(0);
                self.greater(&zero).floor_div(divisor) - (-self).greater(&zero).floor_div(divisor)
            }),
        }
    }

    /// The quotient, where the divisor goes into it exactly whatever the symbols are.
    pub fn exact_div(&self, divisor: &Dim) -> Option<Dim> {
        let divisor_terms = divisor.terms()?;
        let leading = divisor_terms.first()?;
        let (mut quotient, mut rest) = (Vec::new(), self.clone());
        while let Some(next) = rest.terms()?.first().map(|term| term.divided_by(leading)) {
            let next = next.filter(|_| quotient.len() < super::MAX_WEIGHT as usize)?;
            rest = rest - Dim::from_terms(vec![next.clone()]) * divisor;
            quotient.push(next);
        }
        Some(Dim::from_terms(quotient))
    }

    fn floor_div_by_number(&self, divisor: i64) -> Option<Dim> {
        // (-n)//k reads better as -((n + k - 1)//k), and then meets the same size computed that way.
        if self.terms()?.iter().all(|term| term.coefficient < 0 || term.factors.is_empty()) {
            return Some(-&(-self + (divisor - 1)).floor_div(&divisor.into()));
        }
        let (mut whole, mut rest) = (Vec::new(), Vec::new());
        for term in self.terms()?.iter() {
            // A constant is split so that what stays is in 0..divisor; other terms move out whole or not at all.
            let stays = match term.coefficient.rem_euclid(divisor) {
                remainder if remainder == 0 || term.factors.is_empty() => remainder,
                _ => term.coefficient,
            };
            let moves = term.coefficient.checked_sub(stays)? / divisor;
            whole.push(Term { factors: term.factors.clone(), coefficient: moves });
            rest.push(Term { factors: term.factors.clone(), coefficient: stays });
        }
        Some(Dim::from_terms(whole) + Dim::from_terms(rest).reduced_quotient(divisor)?)
    }

    fn reduced_quotient(&self, divisor: i64) -> Option<Dim> {
        if self.int().is_some() {
            return Some(0.into());
        }
        let terms = self.terms()?;
        let variable = terms.iter().filter(|term| !term.factors.is_empty());
        let common = variable.fold(divisor as u64, |common, term| gcd(common, term.coefficient.unsigned_abs())) as i64;
        if common > 1 {
            let scaled =
                terms.iter().map(|term| Term { coefficient: term.coefficient.div_euclid(common), ..term.clone() });
            return Some(Dim::from_terms(scaled.collect()).floor_div(&(divisor / common).into()));
        }
        // (a//m + r)//k is (a + r*m)//(m*k).
        for term in terms.iter().filter(|term| term.coefficient == 1) {
            if let [Atom::Quotient(inner, by)] = &term.factors[..]
                && let Some(by @ 1..) = by.int()
            {
                let others = self - &Dim::from_terms(vec![term.clone()]);
                return Some((others * by + inner).floor_div(&by.checked_mul(divisor).into()));
            }
        }
        Some(Dim::atom(Atom::Quotient(self.clone(), divisor.into())))
    }

    /// Cancels what every term of both has in common, so `(batch*seq*6)//(batch*4)` becomes `(3*seq)//2`.
    fn cancel_and_divide(&self, divisor: &Dim) -> Option<Dim> {
        let (above, below) = (self.terms()?, divisor.terms()?);
        let all = || above.iter().chain(below.iter());
        let number = all().fold(0, |common, term| gcd(common, term.coefficient.unsigned_abs()));
        let factors = below.first()?.factors.iter().find(|factor| all().all(|term| term.factors.contains(factor)));
        let common = Term { factors: factors.into_iter().cloned().collect(), coefficient: i64::try_from(number).ok()? };
        if common == Term::constant(1) {
            return Some(Dim::atom(Atom::Quotient(self.clone(), divisor.clone())));
        }
        let cancel = |terms: &[Term]| terms.iter().map(|term| term.divided_by(&common)).collect::<Option<Vec<_>>>();
        Some(Dim::from_terms(cancel(&above)?).floor_div(&Dim::from_terms(cancel(&below)?)))
    }
}
