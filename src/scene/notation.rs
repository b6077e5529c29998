//! Shapes and small values, written short enough for a picture.

use itertools::Itertools;

use crate::shapes::{Dim, Info, Value};

/// Beyond this many characters, long formulas give way to estimates. The tooltip and the inspector have them in full.
const LONGEST_LIST: usize = 48;
const LONGEST_FORMULA: usize = 10;
const MOST_INTEGERS: usize = 8;
const MOST_FLOATS: usize = 4;

fn is_plain(size: &Dim) -> bool {
    size.int().is_some() || size.as_symbol().is_some() || size.is_unknown()
}

/// `1×3×224×224`, or `batch × seq × 384`.
pub(super) fn shape_text(info: &Info) -> String {
    match &info.shape {
        None if info.sequence.is_some() => "sequence".to_owned(),
        None => "?".to_owned(),
        Some(shape) if shape.is_empty() => "scalar".to_owned(),
        Some(shape) if shape.sizes().all(|size| size.int().is_some()) => shape.sizes().join("×"),
        Some(shape) if shape.sizes().all(is_plain) => shape.sizes().join(" × "),
        Some(shape) => list(shape.sizes().map(|size| (Some(size), bracketed(size))).collect(), " × "),
    }
}

/// A sum or product needs brackets among the sizes of a shape; a quotient or a call reads well without.
fn bracketed(size: &Dim) -> String {
    let formula = size.to_string().replace(' ', "");
    let mut depth = 0;
    let is_open = formula.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && matches!(c, '+' | '-' | '*')
    });
    if is_open { format!("({formula})") } else { formula }
}

/// Joins texts, each with the size that it spells, if it is one.
fn list(items: Vec<(Option<&Dim>, String)>, separator: &str) -> String {
    let is_long = items.iter().map(|(_, text)| text.chars().count() + 2).sum::<usize>() > LONGEST_LIST;
    let shorten = |(size, text): (Option<&Dim>, String)| {
        let short = size.filter(|size| is_long && !is_plain(size) && text.len() > LONGEST_FORMULA).map(estimate);
        short.filter(|short| short.chars().count() < text.len()).unwrap_or(text)
    };
    items.into_iter().map(shorten).join(separator)
}

/// `≈height/16` for a size that is about proportional to one symbol, and otherwise `f(height, width)`.
fn estimate(size: &Dim) -> String {
    let symbols = size.symbols();
    let ratio = |large: i64| Some(size.evaluate(&|_| Some(large))? as f64 / large as f64).filter(|&ratio| ratio > 0.0);
    let is_near = |a: f64, b: f64| (a / b - 1.0).abs() < 0.01;
    let steady = ratio(1 << 20).zip(ratio(1 << 22)).filter(|&(a, b)| is_near(a, b)).map(|(_, ratio)| ratio);
    match (&symbols[..], steady) {
        ([only], Some(ratio)) if is_near(ratio, 1.0) => format!("≈{}", only.name),
        ([only], Some(ratio)) if is_near(ratio, ratio.round()) => format!("≈{ratio:.0}*{}", only.name),
        ([only], Some(ratio)) if is_near(ratio.recip(), ratio.recip().round()) => {
            format!("≈{}/{:.0}", only.name, ratio.recip())
        }
        _ => format!("f({})", symbols.iter().map(|symbol| &symbol.name).format(", ")),
    }
}

/// The values of a tensor that has few enough to read at a glance.
pub(super) fn values_text(info: &Info, with_floats: bool) -> Option<String> {
    let values = info.values.as_ref()?;
    let has_floats = values.iter().any(|value| matches!(value, Value::Float(_)));
    let is_short = values.len() <= if has_floats { MOST_FLOATS } else { MOST_INTEGERS };
    let is_flat = values.len() <= 1 || info.rank() <= Some(1);
    let says_something = values.is_empty() || !values.iter().all(Value::is_unknown);
    if !(is_short && is_flat && says_something) || (has_floats && !with_floats) {
        return None;
    }
    let items = values
        .iter()
        .map(|value| (if let Value::Int(axis) = value { Some(&axis.size) } else { None }, value_text(value)));
    let depth = info.rank().unwrap_or(1);
    Some(format!("{}{}{}", "[".repeat(depth), list(items.collect(), ", "), "]".repeat(depth)))
}

fn value_text(value: &Value) -> String {
    match (value, value.int()) {
        // The bounds that mean "to the end" of a slice.
        (_, Some(i64::MAX)) => "max".to_owned(),
        (_, Some(least)) if least <= -i64::MAX => "min".to_owned(),
        (Value::Float(exact), _) => format!("{:?}", format!("{exact:.3e}").parse().unwrap_or(*exact)),
        _ => value.to_string(),
    }
}
