//! A report fit for a bug tracker. It names the file but not its folder, and holds no weights.

use itertools::Itertools;

use super::{Diagram, MOST_GAPS, Totals, counted, gap_text, place, plain};
use crate::analysis::Analysis;
use crate::model::TensorId;

/// Trackers limit a comment's length, so later findings are only counted.
const MAX_FINDINGS: usize = 25;

pub fn markdown(analysis: &Analysis) -> String {
    let model = &analysis.model;
    let input = |tensor: TensorId| {
        let info = &analysis.shapes[tensor];
        (
            format!("Input {}", model[tensor].name),
            format!("{} {}", info.dtype.map_or("?", |dtype| dtype.name()), info.shape_text()),
        )
    };
    let properties = model
        .properties
        .iter()
        .filter(|(_, value)| value.len() <= 120)
        .map(|(name, value)| (name.to_string(), value.lines().join(", ")));
    let rows = [("Format".to_owned(), model.description.clone()), ("Target".to_owned(), analysis.target.title())];
    let rows = rows.into_iter().chain(properties.take(12)).chain(model.inputs().take(MAX_FINDINGS).map(input));
    let mut totals = Totals::default();
    totals.add(analysis);
    let mut blocks = vec![
        format!("## {}", escaped(&model.path.file_name().unwrap_or_default().to_string_lossy())),
        format!(
            "| | |\n|---|---|\n{}",
            rows.map(|(name, value)| format!("| {} | {} |", escaped(&name), escaped(&value))).join("\n")
        ),
        format!("opscope {}: {totals}", env!("CARGO_PKG_VERSION")),
    ];
    blocks.extend(analysis.summary().gaps.iter().take(MOST_GAPS).map(|gap| escaped(&gap_text(model, gap))));
    for finding in analysis.findings.iter().take(MAX_FINDINGS) {
        let at = finding.op.map_or(String::new(), |op| format!(" at {}", escaped(&place(analysis, op))));
        blocks.push(format!("### {} `{}`{at}", finding.severity.name(), finding.rule.name));
        blocks.push(escaped(&finding.message));
        // An indented block has no closing fence for a name to forge.
        blocks.extend(
            finding.op.map(|op| Diagram::of(analysis, op).lines().iter().map(|line| format!("    {line}")).join("\n")),
        );
        blocks.extend(finding.causes.iter().map(|cause| format!("**Cause:** {}", escaped(cause))));
        blocks.push(format!("**Fix:** {}", escaped(&finding.help)));
    }
    if let Some(more @ 1..) = analysis.findings.len().checked_sub(MAX_FINDINGS) {
        blocks.push(format!("And {}.", counted(more, "more finding")));
    }
    blocks.into_iter().filter(|block| !block.is_empty()).join("\n\n") + "\n"
}

fn escaped(text: &str) -> String {
    let escape = |c: char| r"\`*_[]<>|#&~$@!".contains(c).then_some('\\').into_iter().chain([c]);
    plain(text).chars().flat_map(escape).collect()
}
