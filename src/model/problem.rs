//! Faults that a reader meets in the file itself. Checks turn them into findings.

use std::io;

use super::{Lowering, Op, OpId};

const DAMAGE_NOTE: &str = "damaged";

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
    /// An input that the op requires is left blank.
    MissingTensor,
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

    pub fn weights(severity: Severity, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(ProblemKind::WeightsMismatch, severity, message, help)
    }

    /// For a weights file that is there and cannot be opened. None where it is simply absent.
    pub fn unreadable_weights(file: &str, error: &io::Error) -> Option<Self> {
        let help = match error.kind() {
            io::ErrorKind::NotFound => return None,
            io::ErrorKind::PermissionDenied => "Give yourself permission to read the file.",
            _ => "Put the weights file itself in that place.",
        };
        let message = format!("The weights file \"{file}\" cannot be read: {error}. The graph is checked without it.");
        Some(Self::weights(Severity::Warning, message, help))
    }

    pub fn at(self, op: OpId) -> Self {
        Self { op: Some(op), ..self }
    }
}

impl Op {
    /// For an op that could not be read in full. What is lost would pass for its default, so the op is only shown.
    pub fn mark_damaged(&mut self) {
        self.lowering = Lowering::Opaque;
        self.notes.push((DAMAGE_NOTE.into(), "part of this op cannot be read, so it is not checked".into()));
    }

    pub fn is_damaged(&self) -> bool {
        self.note(DAMAGE_NOTE).is_some()
    }
}
