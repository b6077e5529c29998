//! Which input sizes work: the equalities that ops need, solved by trying values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use crate::model::{Model, OpId};
use crate::shapes::{Dim, Inference, Reach, Role, Symbol, SymbolSource};

/// Sizes are tried from 1 to here, and as far again on either side of an entered size.
const TRIED: i64 = 2100;
const DIVISIBLE: i64 = 256 * 3 * 7;
/// No more than this many distinct equalities are kept for one symbol.
const MAX_NEEDS: usize = 64;

pub struct Constraints {
    /// By symbol: each distinct equality that mentions it, with the first op that needs it.
    needs: BTreeMap<Arc<Symbol>, Vec<(OpId, [Dim; 2])>>,
    /// The size entered for each symbol that has one.
    entered: BTreeMap<u32, i64>,
    /// The symbols that stand for a size which the file fixes and the user has left alone.
    fixed: BTreeSet<u32>,
    batches: BTreeSet<u32>,
}

/// The sizes of one symbol that work.
pub struct Valid {
    pub symbol: Arc<Symbol>,
    /// The first op that rules some size out.
    pub op: OpId,
    sizes: Vec<i64>,
}

impl Constraints {
    /// `open` has symbols where `current` has the sizes that were entered.
    pub fn new(model: &Model, open: &Inference, current: &Inference) -> Self {
        let mut needs: BTreeMap<_, Vec<(OpId, [Dim; 2])>> = BTreeMap::new();
        for op in model.op_ids().filter(|&op| open[op].reach == Reach::Always) {
            for need in &open[op].needs {
                for symbol in need.sizes.iter().flat_map(Dim::symbols) {
                    let known = needs.entry(symbol).or_default();
                    if known.len() < MAX_NEEDS && known.iter().all(|(_, sizes)| *sizes != need.sizes) {
                        known.push((op, need.sizes.clone()));
                    }
                }
            }
        }
        let entered = |symbol: &Arc<Symbol>| match symbol.source {
            SymbolSource::Input { tensor, axis } => {
                Some((symbol.number, current[tensor].shape.as_ref()?.get(axis)?.size.int()?))
            }
            SymbolSource::Fresh(_) => None,
        };
        let is_fixed = |symbol: &&Arc<Symbol>| {
            let SymbolSource::Input { tensor, axis } = symbol.source else { return false };
            let declared = model[tensor].shape.as_ref().and_then(|shape| shape.get(axis)?.fixed());
            entered(symbol).is_some_and(|(_, size)| Some(size) == declared)
        };
        let fixed = needs.keys().filter(is_fixed).map(|symbol| symbol.number).collect();
        let is_batch = |symbol: &&Arc<Symbol>| {
            let SymbolSource::Input { tensor, axis } = symbol.source else { return false };
            open[tensor].shape.as_ref().and_then(|shape| shape.get(axis)?.role) == Some(Role::Batch)
        };
        let batches = needs.keys().filter(is_batch).map(|symbol| symbol.number).collect();
        Self { entered: needs.keys().filter_map(entered).collect(), fixed, batches, needs }
    }

    /// Each symbol of which only some sizes work, whatever the others are.
    pub fn restricted(&self) -> impl Iterator<Item = Valid> {
        self.needs.keys().filter_map(|symbol| self.valid(symbol, &|_| None).or_else(|| self.multiples(symbol)))
    }

    /// Formulas over several symbols that must come to a literal, as `batch*seq` must after tracing, with the first op
    /// that needs each.
    pub fn fixed_products(&self) -> impl Iterator<Item = (OpId, Dim, i64)> {
        let needs = self.needs.values().flatten().sorted_by_key(|(op, _)| *op);
        let products = needs.filter_map(|(op, [a, b])| {
            let (formula, literal) = b.int().map(|literal| (a, literal)).or(a.int().map(|literal| (b, literal)))?;
            let grows = formula.evaluate(&|_| Some(DIVISIBLE))? != formula.evaluate(&|_| Some(2 * DIVISIBLE))?;
            (grows && formula.symbols().len() > 1).then_some((*op, formula, literal))
        });
        let distinct =
            products.unique_by(|(_, formula, _)| formula.symbols().iter().map(|symbol| symbol.number).collect_vec());
        distinct.filter_map(|(op, formula, literal)| {
            let mut factors = (1..=literal.min(DIVISIBLE)).rev().filter(|factor| literal % factor == 0);
            factors.find_map(|factor| Some((op, formula.exact_div(&factor.into())?, literal / factor)))
        })
    }

    /// What to enter instead, where the sizes entered are what makes `op` fail.
    pub fn advice_for(&self, op: OpId) -> Option<String> {
        let value_of = |symbol: &Symbol| self.entered.get(&symbol.number).copied();
        let is_broken = |(_, [a, b]): &(OpId, [Dim; 2])| {
            a.evaluate(&value_of).zip(b.evaluate(&value_of)).is_some_and(|(a, b)| a != b)
        };
        let mut own = self.needs.values().flatten().filter(|need| need.0 == op && is_broken(need));
        if let Some((_, [a, b])) = own.find(|(_, sizes)| sizes.iter().all(|size| size.as_symbol().is_some()))
            && [a, b].iter().flat_map(|size| size.as_symbol()).all(|symbol| !self.fixed.contains(&symbol.number))
        {
            return Some(format!("As the model stands, {a} must equal {b}."));
        }
        let involved = self.needs.iter().filter(|(_, needs)| needs.iter().any(|need| need.0 <= op && is_broken(need)));
        let advise = |(symbol, _): (&Arc<Symbol>, _)| {
            let entered = value_of(symbol)?;
            let valid = self.valid(symbol, &value_of).or_else(|| self.multiples(symbol))?;
            // That a misplaced bias would fit at one other width is no reason to change a width that the file fixes.
            let is_coincidence = self.fixed.contains(&symbol.number) && valid.step().is_none();
            if is_coincidence || valid.sizes.binary_search(&entered).is_ok() {
                return None;
            }
            let step = valid.step().unwrap_or(1);
            let round = valid.sizes.iter().copied().filter(|size| size % step == 0).collect_vec();
            let (below, above) = round.split_at(round.partition_point(|&size| size < entered));
            let nearest = match (below.last(), above.first()) {
                (Some(below), Some(above)) => format!("; nearest are {below} and {above}"),
                (None, Some(above)) if valid.only().is_none() => format!("; the smallest is {above}"),
                _ => String::new(),
            };
            // A batch that makes up for a wrong image size would mix the samples.
            let is_makeshift = self.batches.contains(&symbol.number) && valid.only().is_none();
            (!is_makeshift).then(|| (symbol.name.clone(), format!("{}{nearest}", valid.requirement())))
        };
        let mut advice = involved.filter_map(advise).take(3).collect_vec();
        if let [(a, first), (b, second)] = &advice[..]
            && let Some(shared) =
                first.strip_prefix(&format!("{a} must ")).filter(|rest| *second == format!("{b} must {rest}"))
        {
            advice = vec![(String::new(), format!("{a} and {b} must each {shared}"))];
        }
        let advice = advice.into_iter().map(|(_, text)| text).join(". Also, ");
        (!advice.is_empty()).then(|| format!("As the model stands, {advice}."))
    }

    /// Where a height and a width are needed in one product, neither can be solved while the other is open or wrong.
    /// So the others are given a size that any usual stride or window divides.
    fn multiples(&self, symbol: &Arc<Symbol>) -> Option<Valid> {
        self.valid(symbol, &|_| Some(DIVISIBLE)).filter(|valid| valid.step().is_some())
    }

    fn valid(&self, symbol: &Arc<Symbol>, others: &dyn Fn(&Symbol) -> Option<i64>) -> Option<Valid> {
        let holds = |[a, b]: &[Dim; 2], size: i64| {
            let value_of = |other: &Symbol| if other == &**symbol { Some(size) } else { others(other) };
            a.evaluate(&value_of).zip(b.evaluate(&value_of)).is_none_or(|(a, b)| a == b)
        };
        let entered = self.entered.get(&symbol.number).copied().unwrap_or(0);
        // A limit beyond the sizes tried is written in the equality, as 4096 is in `seq == min(seq, 4096)`.
        let limits =
            self.needs[symbol].iter().flat_map(|(_, sizes)| sizes).filter_map(|size| size.evaluate(&|_| Some(1 << 30)));
        let literals = limits.filter(|limit| (1..1 << 24).contains(limit)).flat_map(|limit| [limit, limit + 1]);
        let around = entered.saturating_sub(TRIED).max(1)..=entered.saturating_add(TRIED);
        let mut sizes = (1..=TRIED).chain(around).chain(literals).sorted().dedup().collect_vec();
        let mut first = None;
        for (op, need) in &self.needs[symbol] {
            let before = sizes.len();
            sizes.retain(|&size| holds(need, size));
            first = first.or((sizes.len() < before).then_some(*op));
        }
        (!sizes.is_empty()).then_some(Valid { symbol: symbol.clone(), op: first?, sizes })
    }
}

impl Valid {
    /// The size, where just one works.
    pub fn only(&self) -> Option<i64> {
        self.sizes.iter().copied().exactly_one().ok()
    }

    fn tried(&self) -> &[i64] {
        &self.sizes[..self.sizes.partition_point(|&size| size <= TRIED)]
    }

    /// The smallest number above 1 whose multiples all work, while not every size does. The very first may be too small.
    fn step(&self) -> Option<i64> {
        let works = |size: i64| self.sizes.binary_search(&size).is_ok();
        (1..=TRIED / 4)
            .find(|step| (2..=TRIED / step).all(|times| works(times * step)))
            .filter(|&step| !(1..step).all(|more| works(TRIED / 2 / step * step + more)))
    }

    /// `height must be a multiple of 32`.
    pub fn requirement(&self) -> String {
        let (name, tried) = (&self.symbol.name, self.tried());
        if let Some(step) = self.step() {
            let period = tried.iter().filter(|&&size| size > step && size < 2 * step).collect_vec();
            let also = match period[..] {
                [] => String::new(),
                [first, ..] if 2 * step - first == period.len() as i64 => {
                    format!(" (up to {} less also works)", period.len())
                }
                [.., &last] if last - step == period.len() as i64 => {
                    format!(" (up to {} more also works)", period.len())
                }
                _ => " (some other sizes also work)".into(),
            };
            return format!("{name} must be a multiple of {step}{also}");
        }
        let gap = tried.iter().tuple_windows().map(|(a, b)| b - a).all_equal_value().ok();

        match (self.only(), tried, gap) {
            (Some(only), ..) => format!("{name} must be {only}"),
            (_, [1, ..], Some(1)) => format!("{name} must be at most {}", self.sizes.last().unwrap_or(&TRIED)),
            (_, [first, .., TRIED], Some(1)) => format!("{name} must be at least {first}"),
            (_, [first, .., last], Some(1)) => format!("{name} must be from {first} to {last}"),
            (_, [first, .., last], Some(gap)) if last + gap > TRIED => {
                format!("{name} must be {} more than a multiple of {gap}", first % gap)
            }
            _ => {
                let round_first = self.sizes.iter().sorted_by_key(|&&size| (size % 32 != 0, size < 32, size));
                format!("only some values of {name} work, such as {}", round_first.take(3).sorted().join(", "))
            }
        }
    }
}
