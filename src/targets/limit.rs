//! One thing that some runtimes cannot do: where it applies, what happens and what proves it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Names, Release, Target, family, names};
use crate::model::{Model, Op, Severity};

/// What a runtime does with an op.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Stops with an error.
    Refuses,
    /// Ends the process.
    Crashes,
    /// Runs and gives wrong numbers.
    Miscomputes,
    /// Runs it on the CPU.
    FallsBack,
    /// Fails or not, depending on something that the file does not say.
    MayFail,
    /// Runs it as written.
    Accepts,
}

impl Effect {
    pub fn severity(self) -> Severity {
        if matches!(self, Self::Refuses | Self::Crashes) { Severity::Error } else { Severity::Warning }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Refuses => "refuses",
            Self::Crashes => "crashes",
            Self::Miscomputes => "computes wrong numbers",
            Self::FallsBack => "falls back to the CPU",
            Self::MayFail => "may fail",
            Self::Accepts => "accepts",
        }
    }
}

/// What becomes of a limit while no target is chosen.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Unchosen {
    /// Reported only if the default target has it.
    Silent,
    /// A note that names the target, unless the default target has it.
    Note,
    /// A note even if the default target has it, because the file may well be meant for another runtime.
    NoteOnly,
}

/// `when` is the condition that the limit's rule tests.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limit<When> {
    /// Runtime ids. None means all those in its file.
    on: Option<Names>,
    /// The only format that it applies to.
    pub format: Option<String>,
    /// The first release to have it.
    pub from: Option<Release>,
    /// The first release not to have it.
    pub before: Option<Release>,
    /// A file written by this release or a later one gets no note, as it could not run there anyway.
    written_before: Option<Release>,
    /// Native op types. None means any.
    pub ops: Option<Names>,
    /// Native op types that it leaves out.
    #[serde(default)]
    pub except: Names,
    /// Patterns for the text of the op's attributes and notes or, in a limit on the whole file, of its properties.
    #[serde(default)]
    pub with: BTreeMap<String, String>,
    pub when: When,
    /// The runtime works out beforehand whatever does not depend on the values fed to the model.
    #[serde(default)]
    pub spares_folded: bool,
    /// All ops that break it have one cause, so only the first is reported.
    #[serde(default)]
    pub once: bool,
    pub effect: Effect,
    unchosen: Option<Unchosen>,
    does: String,
    /// A fixed part of the message that the runtime prints.
    pub says: Option<String>,
    /// Follows whatever advice the rule can work out from the op.
    pub fix: Option<String>,
    /// The upstream files that prove it.
    pub source: String,
}

impl<When> Limit<When> {
    pub fn is_on(&self, runtime_id: &str) -> bool {
        self.on.as_ref().is_none_or(|ids| ids.contains(runtime_id))
    }

    pub fn binds(&self, target: &Target) -> bool {
        self.is_on(&target.runtime.id)
            && self.from.is_none_or(|from| target.has_reached(from))
            && self.before.is_none_or(|before| !target.has_reached(before))
    }

    /// Whether it concerns ops of this type and variant.
    pub fn covers_type(&self, op: &Op) -> bool {
        self.ops.as_ref().is_none_or(|ops| ops.has_op(op)) && !self.except.has_op(op)
    }

    /// Whether it concerns ops with these attributes.
    pub fn covers_attributes(&self, op: &Op) -> bool {
        self.matches(|name| op.attribute(name).map(ToString::to_string).or_else(|| op.note(name).map(Into::into)))
    }

    /// Whether it concerns files with these properties.
    pub fn covers_file(&self, model: &Model) -> bool {
        self.matches(|name| model.properties.iter().find(|(own, _)| own == name).map(|(_, text)| text.clone()))
    }

    fn matches(&self, text_of: impl Fn(&str) -> Option<String>) -> bool {
        self.with.iter().all(|(name, pattern)| text_of(name).is_some_and(|text| names::matches(pattern, &text)))
    }

    /// By default only crashes and wrong numbers are noted.
    pub fn unchosen(&self) -> Unchosen {
        let is_grave = matches!(self.effect, Effect::Crashes | Effect::Miscomputes);
        self.unchosen.unwrap_or(if is_grave { Unchosen::Note } else { Unchosen::Silent })
    }

    /// The target that a note about this limit should name: the first runtime that has it, at the last such release.
    pub fn example(&self, model: &Model) -> Option<Target> {
        if self.written_before.zip(model.writer_version).is_some_and(|(bound, written)| written >= bound.0) {
            return None;
        }
        let newest_first = |newest: Target| std::iter::once(newest).chain(newest.releases().rev());
        Target::choices(model.format).flat_map(newest_first).find(|target| self.binds(target))
    }

    /// Full sentences that say what the runtime does and quote its message.
    pub fn consequence(&self) -> String {
        family::with_quote(&self.does, self.says.as_deref())
    }
}
