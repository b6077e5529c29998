//! One thing that is wrong, or suspicious, and what to do about it.

use super::Rule;
use crate::model::{OpId, Severity, TensorId};
use crate::targets::Target;

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// None for a fault of the file.
    pub op: Option<OpId>,
    /// What is wrong, with the actual shapes, then what the runtime will do. Full sentences.
    pub message: String,
    /// Where each of the sizes involved was decided, a sentence each.
    pub causes: Vec<String>,
    /// What to change.
    pub help: String,
    /// The tensors that carry those sizes to the op, to light on the graph.
    pub path: Vec<TensorId>,
    /// Set on a note about a target other than the current one. Choosing that target turns it into the full finding.
    pub target: Option<Target>,
}

impl Finding {
    pub fn new(
        rule: &'static Rule,
        severity: Severity,
        op: impl Into<Option<OpId>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        let (causes, path, target) = Default::default();
        Self { rule, severity, op: op.into(), message: message.into(), causes, help: help.into(), path, target }
    }

    /// The message's first sentence, without its full stop.
    pub fn headline(&self) -> &str {
        self.message.split_once(". ").map_or(self.message.trim_end_matches('.'), |(first, _)| first)
    }

    /// The rest of the message, which may be empty.
    pub fn details(&self) -> &str {
        self.message.split_once(". ").map_or("", |(_, rest)| rest)
    }
}
