//! Faults that a reader meets in the file itself. Checks turn them into findings.

use super::OpId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Certain failure on the chosen target at the current input sizes.
    Error,
    /// Probably not what was meant.
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Each kind is reported under the rule of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// Part of the file cannot be read, or is not what the format allows.
    DamagedFile,
    /// Weights are absent (a note), short, stale or another model's.
    WeightsMismatch,
    VersionSkew,
    UnsupportedOp,
    /// Axes are given in a form that this version of the op does not take.
    ReduceAxisForm,
    /// The op lists axes, but a flag makes it reduce everything.
    ReduceAxisEmpty,
    ResizeSize,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: ProblemKind,
    pub severity: Severity,
    /// None for a fault of the whole file.
    pub op: Option<OpId>,
    /// What is wrong and what the runtime does about it, as full sentences.
    pub message: String,
    /// What to change.
    pub help: String,
}

impl Problem {
    pub fn new(kind: ProblemKind, severity: Severity, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { kind, severity, op: None, message: message.into(), help: help.into() }
    }

    pub fn damaged(message: impl Into<String>) -> Self {
        Self::new(ProblemKind::DamagedFile, Severity::Error, message, "Copy, download or export the file again.")
    }

    pub fn at(self, op: OpId) -> Self {
        Self { op: Some(op), ..self }
    }
}
