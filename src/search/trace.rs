//! Follows a runtime's message to an op. Each clue is weighed, and the op with the most weight comes first.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::message::{Mention, Message};
use super::{Found, Hit, Results, Why};
use crate::analysis::Analysis;
use crate::checks::{Finding, RULES, Rule};
use crate::model::{GraphId, Lowering, OpId, Severity, TensorId};
use crate::shapes::Shape;

/// A name with digits or separators is no accident; a plain word may be.
const DISTINCT_NAME: u32 = 100;
const NUMBER_AND_TYPE: u32 = 70;
const RULE: u32 = 50;
const PLAIN_NAME: u32 = 35;
const NUMBER: u32 = 30;
const CLASHING_SIZES: u32 = 25;
const ERROR: u32 = 24;
const SHAPE: u32 = 16;
const WARNING: u32 = 14;
const TYPE: u32 = 12;
const HINT: u32 = 5;

/// The clues to one op, or to one fault of the file.
#[derive(Default)]
struct Suspect {
    clues: Vec<(u32, String)>,
    /// The finding that fits the message best, with its weight.
    finding: Option<(u32, usize)>,
}

impl Suspect {
    fn weight(&self) -> u32 {
        self.clues.iter().map(|(weight, _)| weight).sum()
    }
}

struct Trace<'a> {
    analysis: &'a Analysis,
    message: Message<'a>,
    /// The model's op types that the message mentions.
    types: FxHashMap<&'a str, Mention>,
    suspects: FxHashMap<Found, Suspect>,
}

pub(super) fn follow(analysis: &Analysis, text: &str) -> Results {
    let message = Message::new(text);
    let rules: Vec<_> = RULES.iter().copied().filter(|rule| accounts_for(rule, &message)).collect();
    if rules.is_empty() && !message.is_failure() && text.split_whitespace().count() < 5 {
        return Results::default();
    }
    let types = mentioned_types(analysis, &message);
    let mut trace = Trace { analysis, message, types, suspects: FxHashMap::default() };
    trace.weigh_tensors();
    analysis.model.op_ids().for_each(|op| trace.weigh_op(op));
    trace.weigh_findings(&rules);
    let has_fired = |rule: &&Rule| analysis.findings.iter().any(|finding| finding.rule.name == rule.name);
    let silent_rule = rules.first().copied().filter(|_| !rules.iter().any(has_fired));
    Results { hits: trace.hits(), is_message: true, silent_rule }
}

fn accounts_for(rule: &Rule, message: &Message) -> bool {
    rule.messages.iter().any(|words| message.contains(words))
}

/// Whether the finding quotes the runtime, in words that the message has too.
fn quotes(finding: &Finding, message: &Message) -> bool {
    let mut quoted = finding.message.split('"').skip(1).step_by(2);
    quoted.any(|words| words.len() >= 10 && words.contains(' ') && message.contains(words.trim_end_matches('.')))
}

fn mentioned_types<'a>(analysis: &'a Analysis, message: &Message) -> FxHashMap<&'a str, Mention> {
    let mut words = FxHashMap::default();
    for (phrase, &mention) in message.phrases.iter().filter(|(phrase, _)| !phrase.contains(' ')) {
        let best = words.entry(phrase.to_lowercase()).or_insert(mention);
        *best = mention.max(*best);
    }
    let types: FxHashSet<&str> = analysis.model.ops.iter().flat_map(|op| [op.title(), &op.op_type]).collect();
    let mention = |name: &str| {
        let own = name.rsplit('.').next().unwrap_or(name);
        let mention = *words.get(&name.to_lowercase()).or_else(|| words.get(&own.to_lowercase()))?;
        // Every message speaks of inputs and shapes without meaning the ops of those names.
        let is_prose =
            ["input", "output", "shape", "size", "data", "equal", "not", "range", "rank", "if", "while", "where"]
                .contains(&own.to_lowercase().as_str());
        (mention > Mention::Bare || !is_prose).then_some(mention)
    };
    types.into_iter().filter_map(|name| Some((name, mention(name)?))).collect()
}

impl Trace<'_> {
    fn add(&mut self, op: OpId, weight: u32, clue: impl Into<String>) {
        self.suspects.entry(Found::Op(op)).or_default().clues.push((weight, clue.into()));
    }

    fn weight_of_name(&self, name: &str) -> Option<u32> {
        let mention = *self.message.phrases.get(name)?;
        let is_type = self.types.contains_key(name);
        let is_plain = name.chars().all(|c| c.is_ascii_alphabetic()) || name.chars().all(|c| c.is_ascii_digit());
        match mention {
            Mention::Quoted if is_plain || is_type => Some(PLAIN_NAME),
            _ if is_type => None,
            _ if !is_plain => Some(DISTINCT_NAME),
            Mention::Introduced if !name.starts_with(|c: char| c.is_ascii_digit()) => Some(PLAIN_NAME),
            _ => None,
        }
    }

    /// A tensor points to the op that writes it, and less surely to those that read it.
    fn weigh_tensors(&mut self) {
        let model = &self.analysis.model;
        let mut mentioned: Vec<_> =
            model.tensor_ids().filter_map(|tensor| Some((tensor, self.weight_of_name(&model[tensor].name)?))).collect();
        let numbered = model.tensor_ids().filter(|&tensor| model[tensor].graph == GraphId::MAIN).enumerate();
        let is_given = |(number, _): &(usize, TensorId)| self.message.tensor_numbers.contains(number);
        mentioned.extend(numbered.filter(is_given).map(|(_, tensor)| (tensor, NUMBER)));
        for (tensor, weight) in mentioned {
            let name = &model[tensor].name;
            let writer = model[tensor].producer.filter(|&op| !matches!(model[op].lowering, Lowering::Marker));
            if let Some(op) = writer.filter(|&op| model[op].name != *name) {
                self.add(op, weight * 4 / 5, format!("writes {name}"));
            }
            for &reader in model.consumers(tensor) {
                self.add(reader, if writer.is_some() { weight / 4 } else { weight * 4 / 5 }, format!("reads {name}"));
            }
        }
    }

    fn weigh_op(&mut self, id: OpId) {
        let Analysis { model, shapes, .. } = self.analysis;
        let op = &model[id];
        if let Some(weight) = self.weight_of_name(&op.name) {
            self.add(id, weight, "named in the message");
        }
        let mention = self.types.get(op.title()).max(self.types.get(&*op.op_type)).copied();
        if self.message.op_numbers.contains(&op.index) {
            let weight = if mention.is_some() { NUMBER_AND_TYPE } else { NUMBER };
            let in_subgraph = u32::from(op.graph != GraphId::MAIN);
            self.add(id, weight - in_subgraph, format!("node number {}", op.index));
        }
        if let Some(mention) = mention {
            self.add(id, if mention == Mention::Bare { TYPE / 2 } else { TYPE }, "type");
        }
        self.weigh_shapes(id);
        let sides = shapes[id].conflict.iter().flat_map(|conflict| &conflict.sides);
        let sizes: Vec<_> = sides.filter_map(|side| side.axis.size.int()).collect();
        if sizes.len() > 1 && sizes.iter().all(|size| self.message.numbers.contains(size)) {
            self.add(id, CLASHING_SIZES, format!("sizes {} clash", sizes.iter().join(" and ")));
        }
        if !shapes[id].needs.is_empty() && self.suspects.contains_key(&Found::Op(id)) {
            self.add(id, HINT, "runs at some input sizes only");
        }
    }

    /// Each operand accounts for one shape at most, though one with open sizes may fit several.
    fn weigh_shapes(&mut self, op: OpId) {
        let Analysis { model, shapes, .. } = self.analysis;
        let mut fits = Vec::new();
        for sizes in &self.message.shapes {
            for (slot, info) in model[op].input_tensors().map(|tensor| &shapes[tensor]).enumerate() {
                let by_values = || (sizes.len() > 1 && info.ints().as_ref() == Some(sizes)).then_some(SHAPE);
                let weight = info.shape.as_ref().and_then(|shape| likeness(shape, sizes)).or_else(by_values);
                fits.extend(weight.map(|weight| (weight, slot, sizes)));
            }
        }
        let options = fits.iter().counts_by(|&(_, slot, _)| slot);
        fits.sort_by_key(|&(weight, slot, sizes)| (Reverse(weight), options[&slot], slot, sizes));
        let mut taken: Vec<(u32, usize, &Vec<i64>)> = Vec::new();
        for fit in fits {
            if taken.iter().all(|other| other.1 != fit.1 && other.2 != fit.2) {
                taken.push(fit);
            }
        }
        if !taken.is_empty() {
            let listed = taken.iter().sorted_by_key(|fit| fit.1).map(|fit| format!("{:?}", fit.2)).join(" and ");
            self.add(op, taken.iter().map(|fit| fit.0).sum(), format!("takes {listed}"));
        }
    }

    fn weigh_findings(&mut self, rules: &[&Rule]) {
        for (position, finding) in self.analysis.findings.iter().enumerate() {
            let found = finding.op.map_or(Found::File, Found::Op);
            let fits = rules.iter().any(|rule| rule.name == finding.rule.name) || quotes(finding, &self.message);
            let gravity = match finding.severity {
                _ if !fits && !self.message.is_failure() && !self.suspects.contains_key(&found) => continue,
                Severity::Error => ERROR,
                Severity::Warning => WARNING,
                Severity::Note if fits || self.message.is_crash() => HINT,
                Severity::Note => continue,
            };
            let weight = gravity + if fits { RULE } else { 0 };
            let best = &mut self.suspects.entry(found).or_default().finding;
            if best.is_none_or(|(best, _)| weight > best) {
                *best = Some((weight, position));
            }
        }
        for suspect in self.suspects.values_mut() {
            let Some((weight, position)) = suspect.finding else { continue };
            let Finding { rule, severity, .. } = &self.analysis.findings[position];
            let clue = match weight > RULE {
                true => format!("{} accounts for the message", rule.name),
                false => format!("has the {} {}", severity.name(), rule.name),
            };
            suspect.clues.push((weight, clue));
        }
    }

    /// Those with at least half the weight of the best.
    fn hits(self) -> Vec<Hit> {
        let best = self.suspects.values().map(Suspect::weight).max().unwrap_or(0);
        let likely = self.suspects.into_iter().filter(|(_, suspect)| suspect.weight() * 2 >= best);
        let ranked = likely.sorted_by_key(|(found, suspect)| (Reverse(suspect.weight()), *found));
        let hit = |(found, Suspect { clues, finding })| {
            let clues =
                clues.into_iter().sorted_by_key(|(weight, _)| Reverse(*weight)).map(|(_, clue)| clue).join("; ");
            Hit { found, finding: finding.map(|(_, position)| position), why: Why::Clues(clues) }
        };
        ranked.map(hit).collect()
    }
}

/// The weight of a shape in the message as a clue to this one. An open size fits any, but says less.
fn likeness(shape: &Shape, sizes: &[i64]) -> Option<u32> {
    let fits = shape.len() == sizes.len() && shape.sizes().zip(sizes).all(|(a, b)| a.int().is_none_or(|a| a == *b));
    let is_fixed = || shape.sizes().all(|size| size.int().is_some());
    // One number in brackets is as often an index or a single size.
    fits.then(|| {
        if sizes.len() == 1 {
            HINT
        } else if is_fixed() {
            SHAPE
        } else {
            SHAPE / 2
        }
    })
}
