//! Changes across two formats, where only the neutral semantics compare.

use itertools::Itertools;

use super::{Comparer, both, present};
use crate::diff::side::Tier;
use crate::diff::sizes::{Likeness, volume};
use crate::diff::{A, Aspect, B, Change, constants, kind};
use crate::model::{OpId, Semantics};

impl Comparer<'_> {
    /// The function, the window, the axes and the activation.
    pub(super) fn meanings(&self, ops: [OpId; 2]) -> Vec<Change> {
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
                volume(&fact.resolved.iter().map(|&axis| sizes[axis]).collect_vec())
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

    /// Weights are paired by their number of elements, since their order and layout differ.
    pub(super) fn weights(&mut self, ops: [OpId; 2]) -> Vec<Change> {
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
}
