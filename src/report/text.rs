//! Findings as a compiler would print them. The colours are ANSI styles, which the output stream strips where it must.

use std::fmt;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use super::{Diagram, MOST_GAPS, counted, gap_text, place, plain};
use crate::analysis::{Analysis, Gap};
use crate::checks::Finding;
use crate::model::Severity;

const BOLD: Style = Style::new().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();
/// Of the notes that share a rule and a target, this many are printed.
const NOTES_PER_GROUP: usize = 2;

pub fn findings_text(analysis: &Analysis) -> String {
    let (notes, loud): (Vec<_>, Vec<_>) =
        analysis.findings.iter().partition(|finding| finding.severity == Severity::Note);
    let mut text: String = loud.into_iter().map(|finding| block(analysis, finding, 0)).collect();
    let key = |finding: &&Finding| (finding.target.map(|target| target.to_string()), finding.rule.name);
    for (_, group) in &notes.into_iter().sorted_by_cached_key(key).chunk_by(key) {
        let group = group.collect_vec();
        let shown = group.len().min(NOTES_PER_GROUP);
        for (position, finding) in group[..shown].iter().enumerate() {
            text += &block(analysis, finding, if position + 1 == shown { group.len() - shown } else { 0 });
        }
    }
    text.extend(analysis.summary().gaps.iter().take(MOST_GAPS).map(|gap| gap_block(analysis, gap)));
    text
}

fn gap_block(Analysis { model, .. }: &Analysis, gap: &Gap) -> String {
    let (text, path) = (gap_text(model, gap), model.path.display().to_string());
    let fix = gap.input(model).map_or(String::new(), |name| {
        remark("fix", &format!("Give its sizes, outermost first, as in --input {name}={}", model.example_shape()))
            + "\n"
    });
    format!("{BOLD}unchecked{BOLD:#}: {}\n {MARGIN}-->{MARGIN:#} {}\n{fix}\n", plain(&text), plain(&path))
}

fn remark(label: &str, text: &str) -> String {
    format!("  {MARGIN}={MARGIN:#} {BOLD}{label}{BOLD:#}: {}", plain(text))
}

fn block(analysis: &Analysis, finding: &Finding, more: usize) -> String {
    let colour = match finding.severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    let (accent, severity, rule) = (colour.on_default().bold(), finding.severity.name(), finding.rule.name);
    let location = [Some(analysis.model.path.display().to_string()), finding.op.map(|op| place(analysis, op))]
        .into_iter()
        .flatten()
        .join(": ");
    let mut lines = vec![
        format!("{accent}{severity}[{rule}]{accent:#}{BOLD}: {}{BOLD:#}", plain(finding.headline())),
        format!(" {MARGIN}-->{MARGIN:#} {}", plain(&location)),
    ];
    let diagram = finding.op.filter(|_| finding.severity != Severity::Note).map(|op| Diagram::of(analysis, op).lines());
    lines.extend(diagram.into_iter().flatten().map(|line| format!("  {MARGIN}|{MARGIN:#} {line}")));
    let try_target = finding.target.map_or(String::new(), |target| format!("check with --target {target}"));
    let more = if more == 0 {
        String::new()
    } else {
        format!("{} like this; --format json lists them", counted(more, "more note"))
    };
    let causes = finding.causes.iter().map(|cause| ("cause", &cause[..]));
    let remarks = [("detail", finding.details())].into_iter().chain(causes).chain([
        ("fix", &finding.help[..]),
        ("see", &try_target),
        ("and", &more),
    ]);
    lines.extend(remarks.filter(|(_, text)| !text.is_empty()).map(|(label, text)| remark(label, text)));
    lines.join("\n") + "\n\n"
}

/// The closing line of `check`, over any number of files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub models: usize,
    pub unreadable: usize,
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    ops: usize,
    unchecked_ops: usize,
}

impl Totals {
    pub fn add(&mut self, analysis: &Analysis) {
        let summary = analysis.summary();
        self.models += 1;
        self.errors += analysis.count(Severity::Error);
        self.warnings += analysis.count(Severity::Warning);
        self.notes += analysis.count(Severity::Note);
        self.ops += summary.ops;
        self.unchecked_ops += summary.unchecked_ops;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [(self.errors, "error"), (self.warnings, "warning"), (self.notes, "note")];
        let found = counts.iter().filter(|(count, _)| *count > 0).map(|&(count, noun)| counted(count, noun)).join(", ");
        write!(f, "{} in {}. ", if found.is_empty() { "No findings" } else { &found }, counted(self.models, "model"))?;
        match self.unchecked_ops {
            0 => write!(f, "{} checked.", counted(self.ops, "op"))?,
            unchecked => write!(
                f,
                "{unchecked} of {} could not be checked, for want of a shape or a rule.",
                counted(self.ops, "op")
            )?,
        }
        if self.unreadable > 0 {
            write!(f, " {} could not be analysed.", counted(self.unreadable, "file"))?;
        }
        Ok(())
    }
}
