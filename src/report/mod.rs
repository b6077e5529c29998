//! An analysis as text, JSON or Markdown, for the command line and the window alike.

mod diagram;
mod dump;
mod json;
mod manual;
mod markdown;
mod text;

use std::borrow::Cow;

pub use diagram::Diagram;
pub use dump::dump;
pub use json::{failure_json, findings_json};
pub use manual::{explain, manual};
pub use markdown::markdown;
pub use text::{Totals, findings_text};

use crate::analysis::{Analysis, Gap};
use crate::model::{Model, OpId};

/// Only the largest gaps are worth a reader's time.
pub const MOST_GAPS: usize = 3;

/// Text from a model, with control characters spelt out so that it cannot steer a terminal or start a new line.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() })
        .collect::<String>()
        .into()
}

/// `1 error`, `2 errors`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `7 ops could not be checked. The file gives no shape for "x".`
pub fn gap_text(model: &Model, gap: &Gap) -> String {
    format!("{} could not be checked. {}", counted(gap.ops, "op"), gap.cause.explain(model))
}

/// `Mul "se/Mul", op 12, in se`.
fn place(analysis: &Analysis, id: OpId) -> String {
    let model = &analysis.model;
    let op = &model[id];
    let mut place = format!("{} \"{}\", op {}", op.op_type, model.op_label(id), op.index);
    if model[op.graph].owner.is_some() {
        place += &format!(" of graph \"{}\"", model[op.graph].name);
    }
    if !model.scope(id).is_empty() {
        place += &format!(", in {}", model.scope(id));
    }
    place
}
