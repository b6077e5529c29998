//! Lowers the ncnn layers that move or select elements.

use itertools::Itertools;

use super::lower::{INPUT, Planner, UNSET, axis_letters};
use crate::formats::layer_list::{replace_axis, shaped, unshaped};
use crate::model::*;

/// What each `order_type` of Permute makes the innermost axis, the next, and so on, at ranks 2 to 4.
const ORDERS: [&str; 3] = [
    "wh hw",
    "whc hwc wch cwh hcw chw",
    "whdc hwdc wdhc dwhc hdwc dhwc whcd hwcd wchd cwhd hcwd chwd wdch dwch wcdh cwdh dcwh cdwh hdcw dhcw hcdw chdw dchw cdhw",
];

/// The order of axes for a Permute at this rank, outermost first.
fn permutation(order_type: i64, rank: usize) -> Option<Vec<i64>> {
    let letters = ORDERS.get(rank.checked_sub(2)?)?.split(' ').nth(order_type.try_into().ok()?)?;
    letters.chars().rev().map(|letter| Some(axis_letters(rank)?.find(letter)? as i64)).collect()
}

fn literals(sizes: &[Size]) -> Option<Vec<i64>> {
    sizes.iter().map(|size| if let Size::Fixed(size) = size { Some(*size) } else { None }).collect()
}

impl Planner<'_> {
    fn list(&mut self, sizes: Vec<Size>) -> Operand {
        match literals(&sizes) {
            _ if sizes.is_empty() => Operand::Absent,
            Some(ints) => Operand::Ints(ints),
            None => self.plan.push(Semantics::sizes(sizes)),
        }
    }

    /// Outermost first; empty if the layer states no shape.
    pub fn reshape_target(&self) -> Option<Vec<Size>> {
        let mut sizes = self.expression("shape_expr")?;
        if sizes.is_empty() {
            let stated = ["w", "h", "c", "d"].map(|name| self.layer.params.int(name));
            sizes = stated.into_iter().take_while(|&size| size != UNSET).map(Size::Fixed).collect();
            if sizes.len() == 4 {
                sizes.swap(2, 3);
            }
        }
        sizes.reverse();
        Some(sizes)
    }

    pub fn reshape(&mut self) -> Semantics {
        let Some(mut sizes) = self.reshape_target().filter(|sizes| !sizes.is_empty()) else {
            return unshaped(Category::Shape, &INPUT);
        };
        let [from, to] = self.layer.batch_axes();
        if from.is_none() && to.is_none() {
            // A 0 copies the size with the same letter, not the same position.
            for (letter, size) in axis_letters(sizes.len()).unwrap_or_default().chars().zip(&mut sizes) {
                if *size == Size::Fixed(0) {
                    *size = self.size(0, letter);
                }
            }
        }
        let mut input = INPUT;
        if let Some(axis) = from {
            let widened = self.plan.push(Semantics::unsqueeze(INPUT, Operand::Ints(vec![axis])));
            input = self.plan.push(shaped(Category::Shape, &INPUT, replace_axis(&widened, axis, [self.size(0, 'n')])));
        }
        let reshape = Semantics::reshape(input, self.list(sizes));
        let Some(axis) = to else { return reshape };
        let batched = self.plan.push(reshape);
        shaped(Category::Shape, &INPUT, replace_axis(&batched, axis, []))
    }

    pub fn permute(&self) -> Semantics {
        let order = match self.forms.rank(0) {
            Some(1) => Some(vec![0]),
            // An order that needs a higher rank is kept, to be reported.
            Some(rank) => (rank..=4).find_map(|rank| permutation(self.layer.params.int("order_type"), rank)),
            None => None,
        };
        let transpose = |order| Semantics::Transpose { input: INPUT, order: Operand::Ints(order) };
        order.map_or(unshaped(Category::Shape, &INPUT), transpose)
    }

    pub fn squeeze(&self) -> Semantics {
        let params = &self.layer.params;
        let Some(letters) = self.forms.rank(0).and_then(axis_letters) else { return unshaped(Category::Shape, &INPUT) };
        let (listed, rank) = (params.ints("axes"), letters.len() as i64);
        let is_chosen = |&(letter, axis): &(char, i64)| match listed {
            [] => params.flag(&format!("squeeze_{letter}")),
            _ => listed.contains(&axis) || listed.contains(&(axis - rank)),
        };
        let may_be_one = |&axis: &i64| self.forms.size(0, axis).is_none_or(|size| size == 1);
        let mut axes =
            letters.chars().zip(0..).filter(is_chosen).map(|(_, axis)| axis).filter(may_be_one).collect_vec();
        // A blob keeps at least one axis.
        if axes.len() == letters.len() {
            axes.remove(axes.iter().position(|&axis| self.forms.size(0, axis).is_none()).unwrap_or(0));
        }
        if axes.is_empty() {
            return Semantics::map(INPUT, Unary::Identity);
        }
        Semantics::Squeeze { input: INPUT, axes: Operand::Ints(axes), lenient: true }
    }

    pub fn crop(&mut self) -> Semantics {
        let list = |name: &str| match self.expression(&format!("{name}_expr")) {
            Some(sizes) if sizes.is_empty() => {
                Some(self.layer.params.ints(name).iter().copied().map(Size::Fixed).collect())
            }
            sizes => sizes,
        };
        let [Some(starts), Some(ends), Some(axes)] = ["starts", "ends", "axes"].map(list) else {
            return unshaped(Category::Data, &INPUT);
        };
        if starts.is_empty() || ends.is_empty() {
            return self.crop_by_offsets();
        }
        let starts = starts.into_iter().map(|start| if start == Size::Fixed(UNSET) { 0.into() } else { start });
        let is_open = |end: &Size| matches!(end, Size::Fixed(end) if [0, UNSET, i32::MAX.into()].contains(end));
        let ends = ends.into_iter().map(|end| if is_open(&end) { i64::MAX.into() } else { end });
        let [starts, ends, axes] = [starts.collect(), ends.collect(), axes].map(|sizes| self.list(sizes));
        Slice { input: INPUT, starts, ends, axes, ..Slice::default() }.into()
    }

    fn crop_by_offsets(&self) -> Semantics {
        let params = &self.layer.params;
        let Some(letters) = self.forms.rank(0).and_then(axis_letters) else { return unshaped(Category::Data, &INPUT) };
        let size = |letter: char| match self.layer.blobs {
            // The second input then holds the region itself.
            2.. if params.int("woffset") == UNSET => Size::Fresh(letter as u8),
            2.. if letter == 'c' && self.forms.rank(1).is_some_and(|rank| rank != letters.len()) => {
                self.size(0, letter)
            }
            2.. => self.size(1, letter),
            _ => {
                let margins = params.int(&format!("{letter}offset")) + params.int(&format!("{letter}offset2"));
                let rest = self.size(0, letter) - margins;
                match params.int(&format!("out{letter}")) {
                    UNSET => rest,
                    wanted => rest.min(wanted),
                }
            }
        };
        shaped(Category::Data, &INPUT, letters.chars().map(size))
    }

    /// The parts need not use the whole axis, and those given as -233 share what is left of it.
    pub fn slice(&mut self) -> Option<Semantics> {
        let (params, count, axis) = (&self.layer.params, self.layer.outputs, self.axis());
        let whole = || Size::Dim(INPUT, axis);
        let sizes = if params.ints("indices").is_empty() {
            let stated = params.ints("slices").get(..count)?;
            let leading = stated.iter().take_while(|&&size| size != UNSET).count();
            let (used, sharing) = (stated[..leading].iter().sum::<i64>(), (count - leading) as i64);
            if self.forms.size(0, axis).is_some_and(|size| size < used) {
                let sides = ((used.into(), "the sum of the slices"), (whole(), "the size of the axis"));
                self.plan.push(Semantics::require(Clash::Operand, sides.0, sides.1));
            }
            let all_share = stated[leading..].iter().all(|&size| size == UNSET);
            let mut left = self.forms.size(0, axis);
            let size = |(position, &size): (usize, &i64)| {
                let exact = if size == UNSET { left.map(|left| left / (count - position) as i64) } else { Some(size) };
                left = left.zip(exact).map(|(left, taken)| left.saturating_sub(taken));
                exact.map(Size::Fixed).unwrap_or_else(|| match position - leading {
                    later if all_share || later == 0 => (whole() - used + later as i64) / sharing,
                    later => Size::Fresh(later as u8),
                })
            };
            stated.iter().enumerate().map(size).collect_vec()
        } else {
            let cuts = params.ints("indices").get(..count.checked_sub(1)?)?;
            let cuts = cuts.iter().map(|&cut| if cut < 0 { whole() + cut } else { cut.into() });
            let bounds = [Size::Fixed(0)].into_iter().chain(cuts).chain([whole()]);
            bounds.tuple_windows().map(|(start, end)| end - start).collect()
        };
        let outputs = sizes.into_iter().map(|size| Output::new(INPUT, replace_axis(&INPUT, axis, [size])));
        Some(Semantics::formula(Category::Data, outputs.collect_vec()))
    }

    /// At rank 4, `front` and `behind` pad the depth and not the channels.
    pub fn padding(&self) -> Semantics {
        let Some(padded) = self.forms.rank(0).map(|rank| rank.min(3)) else { return unshaped(Category::Data, &INPUT) };
        let names = &["front", "behind", "top", "bottom", "left", "right"][6 - 2 * padded..];
        let amounts = Operand::Ints(names.iter().map(|name| self.layer.params.int(name)).collect());
        Semantics::Pad {
            input: INPUT,
            amounts,
            order: PadOrder::Pairs,
            axes: Operand::Ints((-(padded as i64)..0).collect()),
        }
    }

    pub fn tile(&self) -> Semantics {
        let params = &self.layer.params;
        let repeats = match (params.ints("repeats"), self.axis()) {
            ([], axis) => {
                let positions = 0..self.forms.rank(0).unwrap_or(0) as i64;
                positions.map(|position| if position == axis { params.int("tiles") } else { 1 }).collect()
            }
            (repeats, _) => repeats.to_vec(),
        };
        Semantics::Tile { input: INPUT, repeats: Operand::Ints(repeats) }
    }
}
