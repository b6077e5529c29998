//! What can be wrong with a FlatBuffer, and how a file's unreadable parts are summed up as one problem.

use super::{Buffer, MAX_DEPTH};
use crate::formats::cut_short;
use crate::model::{Builder, Model, Problem};

/// No FlatBuffer is larger, so an offset that leads further is wrong.
const MAX_BYTES: usize = i32::MAX as usize;

/// Why part of a buffer could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("an offset or a length reaches byte {0}, past the end of the file, which is cut short or damaged")]
    PastEnd(usize),
    #[error("a table has no valid field list")]
    BadTable,
    #[error("tables nest more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the same data is referred to far more often than in any real model")]
    TooMuchWork,
}

/// The first unreadable place met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at byte {offset}, {cause}")]
pub struct Damage {
    pub offset: usize,
    pub cause: Cause,
}

/// Whether all the damage met so far is what a cut leaves.
#[derive(Clone, Copy)]
pub(super) enum Evidence {
    None,
    /// One place leads past the end, as one changed byte would make it.
    One {
        offset: usize,
        least: usize,
    },
    Cut {
        least: usize,
    },
    Other,
}

impl Evidence {
    pub fn with(self, damage: Damage) -> Self {
        let Cause::PastEnd(end @ ..=MAX_BYTES) = damage.cause else { return Self::Other };
        match self {
            Self::None => Self::One { offset: damage.offset, least: end },
            Self::One { offset, .. } if offset == damage.offset => self,
            Self::One { least, .. } | Self::Cut { least } => Self::Cut { least: least.max(end) },
            Self::Other => self,
        }
    }
}

impl Buffer<'_> {
    /// If the damage met so far is that of a cut, a phrase that says so and follows the file's name.
    pub fn cut(&self) -> Option<String> {
        let Evidence::Cut { least } = self.evidence.get() else { return None };
        Some(cut_short(self.bytes.len(), least as u64))
    }

    /// As [`Self::cut`], where the cut has left no op.
    pub fn lost_graph(&self) -> Option<String> {
        self.cut().map(|cut| format!("{cut}. Its graph is in the part that is lost"))
    }
}

#[derive(Default)]
pub struct DamageLog {
    first: Option<String>,
    count: usize,
}

impl DamageLog {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Records that a part of the file is unusable, and why.
    pub fn add(&mut self, describe: impl FnOnce() -> String) {
        self.first.get_or_insert_with(describe);
        self.count += 1;
    }

    /// Records any damage met since the last call against `part`, and says whether there was some.
    pub fn check(&mut self, buffer: &Buffer, part: impl FnOnce() -> String) -> bool {
        let damage = buffer.take_damage();
        damage.inspect(|damage| self.add(|| format!("{} cannot be read: {damage}", part()))).is_some()
    }

    /// The model with a problem for the damage, or the damage as an error where it left no op to show.
    pub fn finish(self, buffer: &Buffer, mut builder: Builder) -> Result<Model, String> {
        let Some(first) = self.first else { return Ok(builder.finish()) };
        if builder.ops.is_empty() {
            return Err(buffer.lost_graph().unwrap_or_else(|| format!("has no readable op; {first}")));
        }
        let message = match (buffer.cut(), self.count) {
            (Some(cut), _) => format!("The file {cut}. The part that can be read is shown."),
            (None, 1) => format!("The file is damaged: {first}."),
            (None, count) => format!("The file is damaged in {count} places. First, {first}."),
        };
        builder.problems.push(Problem::damaged(message));
        Ok(builder.finish())
    }
}
