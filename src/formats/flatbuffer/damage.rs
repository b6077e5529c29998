//! Sums up the unreadable parts of a file as one problem.

use super::Buffer;
use crate::model::{Builder, Model, Problem};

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
    pub fn finish(self, mut builder: Builder) -> Result<Model, String> {
        match self.first {
            Some(first) if builder.ops.is_empty() => return Err(format!("has no readable op; {first}")),
            Some(first) => builder.problems.push(Problem::damaged(match self.count {
                1 => format!("The file is damaged: {first}."),
                count => format!("The file is damaged in {count} places. First, {first}."),
            })),
            None => {}
        }
        Ok(builder.finish())
    }
}
