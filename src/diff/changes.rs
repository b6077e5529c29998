//! What differs between two matched ops, inputs or outputs.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::boundary::{Boundary, Pair};
use super::matcher::Matching;
use super::rewrites::Rewrites;
use super::side::{Side, Tier};
use super::sizes::{Likeness, likeness};
use super::{A, Aspect, B, Change, Changed, constants, kind};
use crate::model::{AttributeValue, Category, DType, OpId, Semantics, TensorId};
use crate::shapes::Place;
use crate::weights::Proceed;

/// Attributes that record where an op came from, and not what it does.
const BOOKKEEPING: [&str; 7] =
    ["op_callstack", "op_namescope", "op_role", "op_role_var", "op_device", "struct_name", "stop_gradient"];
const LONGEST_VALUE: usize = 120;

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

    /// Within a format: the type, and the attributes by name.
    fn spellings(&self, ids: [OpId; 2]) -> Vec<Change> {
        if self.sides[A][ids[A]].kind != self.sides[B][ids[B]].kind {
            return vec![Change::new(Aspect::Type, "type", self.titles(ids))];
        }
        let ops = both(|which| &self.sides[which].model[ids[which]]);
        if ops[A].attributes == ops[B].attributes {
            return Vec::new();
        }
        let values = ops.map(|op| op.attributes.iter().map(|a| (&*a.name, &a.value)).collect::<FxHashMap<_, _>>());
        let text = |which: usize, name: &str| match values[which].get(name) {
            Some(AttributeValue::Tensor(tensor)) => {
                self.sides[which].analysis.shapes[*tensor].values_text().unwrap_or("tensor".into())
            }
            Some(value) => value.to_string(),
            None => "not set".into(),
        };
        let shorten = |mut text: String| {
            if text.len() > LONGEST_VALUE {
                text.replace_range(text.floor_char_boundary(LONGEST_VALUE).., "...");
            }
            text
        };
        let names = ops.iter().flat_map(|op| &op.attributes).map(|attribute| &*attribute.name).unique();
        let differing = names.filter(|name| !BOOKKEEPING.contains(name)).filter_map(|name| {
            let texts = both(|which| text(which, name));
            (texts[A] != texts[B]).then(|| Change::new(Aspect::Attribute, name, texts.map(shorten)))
        });
        differing.collect()
    }

    /// Across formats: the function, the window, the axes and the activation.
    fn meanings(&self, ops: [OpId; 2]) -> Vec<Change> {
        let readings = both(|which| &self.sides[which].reading);
        if self.sides[A][ops[A]].kind != self.sides[B][ops[B]].kind {
            let is_sure = kind::is_definite(readings[A], ops[A]) && kind::is_definite(readings[B], ops[B]);
            return is_sure.then(|| Change::new(Aspect::Type, "type", self.titles(ops))).into_iter().collect();
        }
        let mut settings = both(|which| kind::settings(readings[which], ops[which]));
        let axes = present(both(|which| readings[which].analysis.shapes[ops[which]].axes.as_deref()));
        for which in [A, B] {
            // Axes are numbered by layout, but the number of elements that they span is not.
            let spanned = || {
                let fact = axes.filter(|axes| axes.iter().all(|fact| fact.written.is_some()))?[which];
                let sizes = self.sides[which]
                    .sizes(fact.input?)
                    .filter(|sizes| Some(sizes.len()) == fact.shape.as_ref().map(|s| s.len()))?;
                super::sizes::volume(&fact.resolved.iter().map(|&axis| sizes[axis]).collect_vec())
            };
            if self.operand_likeness(ops) <= Likeness::Reshaped {
                settings[which].extend(spanned().map(|count| ("elements along its axes", count.to_string())));
            }
            let own = kind::fused_activation(readings[which], ops[which]);
            let own = own.filter(|_| !self.rewrites.activated[which].contains(&ops[which]));
            let name = |name: String| if name == "relu" { name } else { "other than relu".into() };
            settings[which].push(("fused activation", own.map_or("none".into(), name)));
        }
        let differing = settings[A].iter().filter_map(|(name, a)| {
            let (_, b) = settings[B].iter().find(|(other, b)| other == name && a != b)?;
            Some(Change::new(Aspect::Attribute, name, [a, b]))
        });
        differing.collect()
    }

    /// Within a format: each operand's source, or its values.
    fn operands(&mut self, ids: [OpId; 2]) -> Vec<Change> {
        let sides = self.sides;
        let ops = both(|which| &sides[which].model[ids[which]]);
        let mut changes = Vec::new();
        for slot in 0..ops[A].inputs.len().max(ops[B].inputs.len()) {
            let role = ops.iter().find_map(|op| op.inputs.get(slot)).map_or("", |port| &port.role);
            let tensors = ops.map(|op| op.input(slot));
            let is_constant = both(|which| tensors[which].is_some_and(|id| sides[which].model[id].constant.is_some()));
            if let (Some(tensors), [true, true]) = (present(tensors), is_constant) {
                let is_index = matches!(sides[A].model[tensors[A]].dtype, Some(DType::Int64 | DType::Int32));
                changes.extend(
                    self.constant(&format!("{} {role}", if is_index { "constant" } else { "weight" }), tensors),
                );
                continue;
            }
            let sources = both(|which| sides[which].source(tensors[which]?));
            let anchors = both(|which| self.matching.anchor(which, sources[which]?));
            // An operand that comes from an added or a removed op is accounted for by that op.
            let is_accounted_for = [A, B].iter().any(|&which| sources[which].is_some() && anchors[which].is_none());
            let results = both(|which| {
                let Some(Place::Op(writer)) = sources[which] else { return None };
                sides[which].model[writer].outputs.iter().position(|port| port.tensor == tensors[which])
            });
            let is_rewired = anchors[A] != anchors[B] || results[A] != results[B] || is_constant[A] != is_constant[B];
            if tensors[A].is_some() != tensors[B].is_some() || (is_rewired && !is_accounted_for) {
                let names = both(|which| tensors[which].map_or("not given", |id| &sides[which].model[id].name));
                changes.push(Change::new(Aspect::Wiring, &format!("input {role}"), names));
            }
        }
        changes
    }

    fn constant(&mut self, role: &str, ids: [TensorId; 2]) -> Vec<Change> {
        let infos = both(|which| &self.sides[which].analysis.shapes[ids[which]]);
        let tensors = both(|which| &self.sides[which].model[ids[which]]);
        let mut changes = Vec::from_iter(self.stored_type(role, ids));
        if tensors[A].quantization != tensors[B].quantization {
            changes.push(Change::told(Aspect::Weight, format!("{role}: quantisation parameters differ")));
        }
        if tensors[A].shape != tensors[B].shape {
            let texts = present(infos.map(|info| info.values_text().filter(|text| text.len() <= LONGEST_VALUE)));
            let texts = texts.unwrap_or_else(|| infos.map(|info| format!("sized {}", info.shape_text())));
            changes.push(Change::new(Aspect::Weight, role, texts));
        } else if changes.is_empty() || tensors.iter().all(|tensor| tensor.dtype.is_some_and(DType::is_float)) {
            changes.extend(self.values(role, ids));
        }
        changes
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

    /// Across formats: weights are paired by their number of elements, since their order and layout differ.
    fn weights(&mut self, ops: [OpId; 2]) -> Vec<Change> {
        let sides = self.sides;
        let nodes = both(|which| &sides[which][ops[which]]);
        let weights = both(|which| constants::weights(&sides[which].reading, ops[which]).collect_vec());
        let is_layer = nodes[A].tier == Tier::Layer;
        if nodes[A].kind != nodes[B].kind || !(is_layer || weights[A].len() == weights[B].len()) {
            return Vec::new();
        }
        let counts = nodes.map(|node| node.weight_count);
        let is_plain =
            |which: usize| !matches!(sides[which].reading.main_step(ops[which]), Some(Semantics::Formula { .. }));
        if is_layer && counts[A] != counts[B] && !counts.contains(&0) && is_plain(A) && is_plain(B) {
            return vec![Change::new(Aspect::Weight, "number of weights", counts)];
        }
        let is_rescaled = [A, B].iter().any(|&which| self.rewrites.rescaled[which].contains(&ops[which]));
        let mut changes = Vec::new();
        for &(role, own) in &weights[A] {
            let (role, count) = (&format!("weight {role}"), sides[A].model[own].element_count());
            let twins = weights[B].iter().filter(|(_, other)| sides[B].model[*other].element_count() == count);
            let mut differences = Vec::new();
            for ids in twins.map(|&(_, other)| [own, other]) {
                let stored_type = self.stored_type(role, ids);
                if is_rescaled || stored_type.is_some() {
                    self.compared.insert(ids, Err(()));
                }
                differences.push(stored_type.or_else(|| self.values(role, ids)));
            }
            if differences.iter().all(Option::is_some) {
                changes.extend(differences.into_iter().flatten().next());
            }
        }
        changes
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
