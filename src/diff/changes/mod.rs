//! What differs between two matched ops, inputs or outputs.

mod across;
mod within;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::boundary::{Boundary, Pair};
use super::matcher::Matching;
use super::rewrites::Rewrites;
use super::side::{Side, Tier};
use super::sizes::{Likeness, likeness};
use super::{A, Aspect, B, Change, Changed, constants};
use crate::model::{Category, DType, OpId, TensorId};
use crate::shapes::Place;
use crate::weights::Proceed;

fn both<T>(value: impl FnMut(usize) -> T) -> [T; 2] {
    [A, B].map(value)
}

fn present<T>([a, b]: [Option<T>; 2]) -> Option<[T; 2]> {
    Some([a?, b?])
}

pub(super) struct Comparer<'a> {
    sides: &'a [Side<'a>; 2],
    matching: &'a Matching,
    rewrites: &'a Rewrites,
    is_across: bool,
    proceed: Proceed<'a>,
    /// Shared weights are read once. An error means that the values were not compared.
    compared: FxHashMap<[TensorId; 2], Result<Option<String>, ()>>,
}

impl<'a> Comparer<'a> {
    pub fn new(
        sides: &'a [Side; 2],
        matching: &'a Matching,
        rewrites: &'a Rewrites,
        is_across: bool,
        proceed: Proceed<'a>,
    ) -> Self {
        Self { sides, matching, rewrites, is_across, proceed, compared: FxHashMap::default() }
    }

    pub fn uncompared_weights(&self) -> usize {
        self.compared.values().filter(|outcome| outcome.is_err()).count()
    }

    pub fn inputs(&self, boundary: &Boundary) -> Vec<Changed> {
        let changed = |pair: &Pair| {
            let mut changed = self.ends(*pair, "input");
            // Within a format, an input that has become fixed or open is worth knowing of, though no shape parts.
            let shape = |which: usize| self.sides[which].analysis.shapes[pair[which]?].shape.as_ref();
            let opens = |which| Some(shape(which)?.sizes().map(|size| size.int().is_none()).collect_vec());
            if let Some(shapes) = present(both(shape)).filter(|_| changed.changes.is_empty() && opens(A) != opens(B)) {
                changed.changes.extend((!self.is_across).then(|| Change::new(Aspect::Attribute, "open sizes", shapes)));
            }
            changed
        };
        boundary.inputs.iter().map(changed).collect()
    }

    /// An output whose writers are partners has been compared with them.
    pub fn outputs(&self, boundary: &Boundary) -> Vec<Changed> {
        let is_compared = |pair: &&Pair| {
            let writers = present(both(|which| self.sides[which].model[pair[which]?].producer));
            writers.is_some_and(|ops| self.matching.partner(A, ops[A]) == Some(ops[B]))
        };
        boundary.outputs.iter().filter(|pair| !is_compared(pair)).map(|pair| self.ends(*pair, "output")).collect()
    }

    fn ends(&self, pair: Pair, what: &str) -> Changed {
        let changes = match present(pair) {
            Some(tensors) => {
                let allowed = if self.is_across { Likeness::Reordered } else { Likeness::Same };
                self.shape(tensors, allowed).into_iter().chain(self.dtype(tensors)).collect()
            }
            None => vec![Change::told(
                Aspect::Wiring,
                format!("{what} {}", if pair[A].is_some() { "removed" } else { "added" }),
            )],
        };
        Changed { places: pair.map(|tensor| tensor.map(Place::Tensor)), changes }
    }

    pub fn ops(&mut self, ops: [OpId; 2]) -> Vec<Change> {
        let mut changes = if self.is_across { self.meanings(ops) } else { self.spellings(ops) };
        changes.extend(if self.is_across { self.weights(ops) } else { self.operands(ops) });
        changes.extend(self.results(ops));
        changes
    }

    fn titles(&self, ops: [OpId; 2]) -> [&'a str; 2] {
        both(|which| self.sides[which].model[ops[which]].title())
    }

    fn stored_type(&self, role: &str, ids: [TensorId; 2]) -> Option<Change> {
        let dtypes = present(both(|which| self.sides[which].model[ids[which]].dtype))?;
        (dtypes[A] != dtypes[B]).then(|| Change::new(Aspect::Weight, &format!("{role} dtype"), dtypes))
    }

    fn values(&mut self, role: &str, ids: [TensorId; 2]) -> Option<Change> {
        let compare = if self.is_across { constants::rough_difference } else { constants::exact_difference };
        let (models, proceed) = (self.sides.each_ref().map(|side| side.model), self.proceed);
        let outcome = self.compared.entry(ids).or_insert_with(|| compare(models, ids, proceed).map_err(drop));
        Some(Change::told(Aspect::Weight, format!("{role}: {}", outcome.as_ref().ok()?.as_ref()?)))
    }

    /// Where shapes first part, given the first matched place at which they differ. The ops that feed that place may
    /// be the cause, if they have no partners.
    pub fn parting(&self, first: &Changed) -> Changed {
        let at_sources = || {
            let [Some(Place::Op(a)), Some(Place::Op(b))] = first.places else { return None };
            let operands = self.activations([a, b]).map(|tensors| (likeness(self.sides, tensors), tensors));
            let (_, tensors) = operands.filter(|(likeness, _)| *likeness != Likeness::Unknown).max()?;
            let change = self.shape(tensors, if self.is_across { Likeness::Reshaped } else { Likeness::Same })?;
            let places = both(|which| {
                let side = &self.sides[which];
                let earlier = |place: &Place| match *place {
                    Place::Op(op) if self.is_across && side[op].tier == Tier::Passage => {
                        side[op].sources.first().copied()
                    }
                    _ => None,
                };
                std::iter::successors(side.source(tensors[which]), earlier).take(side.order.len() + 1).last()
            });
            Some(Changed { places, changes: vec![change] })
        };
        let changes = first.changes.iter().filter(|change| change.aspect == Aspect::Shape).cloned().collect();
        let own = Changed { places: first.places, changes };
        let fails = |which: usize| matches!(first.places[which], Some(Place::Op(op)) if self.sides[which].analysis.shapes[op].conflict.is_some());
        (own.is_inherited() || fails(A) || fails(B)).then(at_sources).flatten().unwrap_or(own)
    }

    fn activations(&self, ops: [OpId; 2]) -> impl Iterator<Item = [TensorId; 2]> + '_ {
        let [a, b] = both(|which| {
            let side = &self.sides[which];
            let is_followed = side[ops[which]].tier == Tier::Arithmetic;
            side.model[ops[which]]
                .input_tensors()
                .filter(move |&tensor| is_followed || side.reading.is_activation(tensor))
        });
        a.zip(b).map(<[_; 2]>::from)
    }

    /// Of the pair of operands that are least alike.
    fn operand_likeness(&self, ops: [OpId; 2]) -> Likeness {
        self.activations(ops).map(|tensors| likeness(self.sides, tensors)).max().unwrap_or(Likeness::Same)
    }

    fn results(&self, ops: [OpId; 2]) -> Vec<Change> {
        let conflicts = both(|which| self.sides[which].analysis.shapes[ops[which]].conflict.as_deref());
        if let [Some(conflict), None] | [None, Some(conflict)] = conflicts {
            let model = if conflicts[A].is_some() { "first" } else { "second" };
            return vec![Change::told(
                Aspect::Shape,
                format!("shape: cannot run in the {model} model: {}", conflict.detail),
            )];
        }
        let nodes = both(|which| &self.sides[which][ops[which]]);
        if self.is_across && !nodes[A].computes() {
            return Vec::new();
        }
        let [a, b] = both(|which| self.sides[which].model[ops[which]].output_tensors());
        // Formats order an op's further results differently.
        let compared = if self.is_across && nodes[A].category != Category::Data { 1 } else { usize::MAX };
        let mut changes = Vec::new();
        for tensors in a.zip(b).take(compared).map(<[_; 2]>::from) {
            if likeness(self.sides, tensors) != Likeness::Same {
                let operands = self.operand_likeness(ops);
                // An op that is given the same shapes must give the same. One given another layout keeps to that.
                let allowed = match operands {
                    Likeness::Same if !self.is_across && nodes[A].kind == nodes[B].kind => Likeness::Same,
                    _ => Likeness::Reshaped,
                };
                let is_inherited = operands != Likeness::Same && (!self.is_across || operands == Likeness::Different);
                changes.extend(self.shape(tensors, allowed).map(|change| Change { is_inherited, ..change }));
            }
            if let Some(change) = self.dtype(tensors) {
                let is_inherited = self.activations(ops).any(|tensors| self.dtype(tensors).is_some());
                changes.push(Change { is_inherited, ..change });
            }
        }
        changes
    }

    fn shape(&self, tensors: [TensorId; 2], allowed: Likeness) -> Option<Change> {
        let likeness = likeness(self.sides, tensors);
        let texts = || both(|which| self.sides[which].analysis.shapes[tensors[which]].shape_text());
        (likeness > allowed && likeness != Likeness::Unknown).then(|| Change::new(Aspect::Shape, "shape", texts()))
    }

    fn dtype(&self, tensors: [TensorId; 2]) -> Option<Change> {
        let dtypes = present(both(|which| self.sides[which].analysis.shapes[tensors[which]].dtype))?;
        // Mobile formats hold indices and flags in 32 bits.
        let is_narrowed = |dtype: &DType| matches!(dtype, DType::Int64 | DType::Int32 | DType::Bool);
        let is_usual = self.is_across && dtypes.iter().all(is_narrowed);
        (dtypes[A] != dtypes[B] && !is_usual).then(|| Change::new(Aspect::Dtype, "dtype", dtypes))
    }
}
