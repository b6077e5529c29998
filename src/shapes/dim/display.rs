//! Sizes in Python's syntax.

use std::fmt;

use itertools::Itertools;

use super::{Atom, Dim, Extreme, Repr, Term};

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sum = match &self.0 {
            Repr::Int(value) => return write!(f, "{value}"),
            Repr::Unknown => return f.write_str("?"),
            Repr::Sum(sum) => sum,
        };
        let added = sum.terms.iter().filter(|term| term.coefficient > 0);
        let subtracted = sum.terms.iter().filter(|term| term.coefficient < 0);
        for (position, term) in added.chain(subtracted).enumerate() {
            let sign = match (position, term.coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            f.write_str(sign)?;
            write_magnitude(f, term, sign == "-")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn write_magnitude(f: &mut fmt::Formatter<'_>, term: &Term, negated: bool) -> fmt::Result {
    let number = term.coefficient.unsigned_abs();
    let shows_number = number != 1 || term.factors.is_empty();
    if shows_number {
        write!(f, "{number}")?;
    }
    let is_alone = !shows_number && !negated && term.factors.len() == 1;
    for (position, factor) in term.factors.iter().enumerate() {
        if shows_number || position > 0 {
            f.write_str("*")?;
        }
        match factor {
            Atom::Symbol(symbol) => f.write_str(&symbol.name)?,
            Atom::Quotient(above, below) if is_alone => write!(f, "{}//{}", Tight(above), Tight(below))?,
            Atom::Quotient(above, below) => write!(f, "({}//{})", Tight(above), Tight(below))?,
            Atom::Extreme(Extreme::Min, choices) => write!(f, "min({})", choices.iter().format(", "))?,
            Atom::Extreme(Extreme::Max, choices) => write!(f, "max({})", choices.iter().format(", "))?,
        }
    }
    Ok(())
}

/// An expression in parentheses, unless it binds tighter than any operator.
struct Tight<'a>(&'a Dim);

impl fmt::Display for Tight<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.int(), self.0.as_atom()) {
            (Some(0..), _) | (_, Some(Atom::Symbol(_) | Atom::Extreme(..))) => self.0.fmt(f),
            _ => write!(f, "({})", self.0),
        }
    }
}
