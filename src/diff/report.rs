//! A comparison as text and as JSON.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{A, B, Changed, Diff, Rewrite};
use crate::analysis::Analysis;
use crate::model::OpId;
use crate::report::{counted, plain};
use crate::search::Found;
use crate::shapes::Place;

impl Changed {
    /// Its name in model `which`.
    pub fn name<'a>(&self, models: [&'a Analysis; 2], which: usize) -> Option<Cow<'a, str>> {
        Some(Found::from(self.places[which]?).name(models[which]))
    }

    /// `Conv conv1`, with the second model's name too where that is another.
    pub fn title(&self, models: [&Analysis; 2]) -> String {
        let kind = [A, B].into_iter().find_map(|which| match self.places[which]? {
            Place::Tensor(tensor) if !models[which].model[tensor].is_input => Some("Output"),
            place => Some(Found::from(place).kind(models[which])),
        });
        let names = [A, B].into_iter().filter_map(|which| self.name(models, which)).dedup().join(" | ");
        format!("{} {names}", kind.unwrap_or_default())
    }
}

impl Diff {
    /// The counts, in a sentence or a few.
    pub fn summary(&self) -> String {
        let list = |counts: &[(usize, &str)]| {
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).join(", ")
        };
        let inherited = self.changed.iter().filter(|changed| changed.is_inherited()).count();
        let found = list(&[
            (self.added.len(), "added"),
            (self.removed.len(), "removed"),
            (self.changed.len() - inherited, "changed"),
            (inherited, "with an inherited shape or type"),
        ]);
        let mut sentences = vec![if self.is_same() { "No differences found".to_owned() } else { found }];
        let renamed = if self.renamed > 0 { format!(", {} under another name", self.renamed) } else { String::new() };
        sentences.push(format!("{} matched{renamed}", counted(self.matched, "op")));
        let rewritten = |is: fn(&Rewrite) -> bool| self.rewritten.iter().flatten().filter(|(_, how)| is(how)).count();
        let converted = list(&[
            (rewritten(|how| matches!(how, Rewrite::Fused(_))), "fused"),
            (rewritten(|how| matches!(how, Rewrite::Replaced(_))), "replaced by other ops and not compared"),
            (rewritten(|how| matches!(how, Rewrite::Plumbing)), "for layouts, casts or shape arithmetic"),
        ]);
        sentences.extend((!converted.is_empty()).then(|| format!("The converter's work: {converted}")));
        let unread = counted(self.uncompared_weights, "weight");
        sentences.extend((self.uncompared_weights > 0).then(|| format!("Values not compared for {unread}")));
        sentences.join(". ") + "."
    }

    /// With ANSI styles. Ops that only inherit a difference are counted and not listed.
    pub fn text(&self, models: [&Analysis; 2]) -> String {
        let mut lines = Vec::new();
        for (which, ops, sign, colour) in
            [(A, &self.removed, '-', AnsiColor::Red), (B, &self.added, '+', AnsiColor::Green)]
        {
            let (model, style) = (&models[which].model, colour.on_default());
            let line = |&op: &OpId| {
                format!("{style}{sign} {} {}{style:#}", plain(model[op].title()), plain(&model.op_label(op)))
            };
            lines.extend(ops.iter().map(line));
        }
        let details = |changed: &Changed| {
            changed.changes.iter().map(|change| format!("    {}", plain(&change.text))).collect_vec()
        };
        let (style, bold) = (AnsiColor::Yellow.on_default(), Style::new().bold());
        for changed in self.changed.iter().filter(|changed| !changed.is_inherited()) {
            lines.push(format!("{style}~ {}{style:#}", plain(&changed.title(models))));
            lines.extend(details(changed));
        }
        lines.extend((!lines.is_empty()).then(String::new));
        if let Some(parting) = &self.parting {
            lines.push(format!("{bold}Shapes first part at {}{bold:#}", plain(&parting.title(models))));
            lines.extend(details(parting));
        }
        lines.push(self.summary());
        lines.join("\n") + "\n"
    }

    pub fn json(&self, models: [&Analysis; 2]) -> Value {
        let names = |which: usize, ops: &[OpId]| ops.iter().map(|&op| models[which].model.op_label(op)).collect_vec();
        let changed = |changed: &Changed| {
            let what = changed.changes.iter().map(|change| &change.text).collect_vec();
            json!({"a": changed.name(models, A), "b": changed.name(models, B), "what": what, "inherited": changed.is_inherited()})
        };
        let rewritten = |which: usize| {
            let entry =
                |(op, how): &(OpId, Rewrite)| json!({"op": models[which].model.op_label(*op), "how": how.to_string()});
            self.rewritten[which].iter().map(entry).collect_vec()
        };
        json!({
            "added": names(B, &self.added),
            "removed": names(A, &self.removed),
            "changed": self.changed.iter().map(changed).collect_vec(),
            "parting": self.parting.as_ref().map(changed),
            "rewritten": {"a": rewritten(A), "b": rewritten(B)},
            "matched": self.matched,
            "renamed": self.renamed,
            "uncompared_weights": self.uncompared_weights,
        })
    }
}
