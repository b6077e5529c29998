//! The runtimes that a model may be meant for, and what each cannot do. All of it is data in `assets/targets`.
//!
//! ```
//! use opscope::targets::Target;
//!
//! let target = Target::parse("mnn-hiai@2.0", "mnn")?;
//! assert_eq!(target.title(), "MNN, Huawei NPU, 2.0");
//! assert!(Target::parse("tnn-arm", "mnn").is_err());
//! # Ok::<(), opscope::targets::TargetError>(())
//! ```

mod family;
mod limit;
mod names;
mod release;
mod when;
mod wording;

use std::fmt;

use itertools::Itertools;

pub use family::{Family, Outcome, Runtime};
pub use limit::{Effect, Limit, Unchosen};
pub use names::Names;
pub use release::Release;
pub use when::*;

use crate::model::{Model, Version};

/// A runtime at one release.
#[derive(Clone, Copy)]
pub struct Target {
    pub family: &'static Family,
    pub runtime: &'static Runtime,
    /// None means the newest known.
    pub release: Option<Release>,
    /// The user asked for it. Otherwise it is the format's default, and other targets' crashes are noted too.
    pub chosen: bool,
}

/// Why a text names no target for a model. The message lists the valid ones.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TargetError(String);

impl Target {
    /// The target named by `ID[@VERSION]` or, given none, the model's default.
    pub fn resolve(text: Option<&str>, model: &Model) -> Result<Self, TargetError> {
        text.map_or_else(|| Ok(Self::default_for(model)), |text| Self::parse(text, model.format))
    }

    /// The CPU runtime of the model's format, at the release that wrote the file where that says which will run it.
    pub fn default_for(model: &Model) -> Self {
        let family = Family::of(model.format);
        let runtime = family.runtimes_for(model.format).next().unwrap_or(Runtime::unknown());
        // Builds without a version number write 0.
        let written = model.writer_version.filter(|&version| runtime.follows_writer && version > Version(0, 0, 0));
        Self { family, runtime, release: written.map(Release), chosen: false }
    }

    /// Reads `ID[@VERSION]`, where the id must be that of a runtime which takes `format`.
    pub fn parse(text: &str, format: &str) -> Result<Self, TargetError> {
        let (id, version) = text.split_once('@').map_or((text, None), |(id, version)| (id, Some(version)));
        let family = Family::of(format);
        let is_named = |runtime: &&Runtime| runtime.id.eq_ignore_ascii_case(id);
        let Some(runtime) = family.runtimes_for(format).find(is_named) else {
            let cause = match Family::all().flat_map(|family| &family.runtimes).find(is_named) {
                Some(other) => format!("target `{id}` takes {} models", other.formats.join(" and ")),
                None => format!("there is no target `{id}`"),
            };
            let valid = family.runtimes_for(format).map(|runtime| &runtime.id).join(", ");
            return Err(TargetError(format!("{cause}; the targets for this {format} model are {valid}")));
        };
        let release = version.map(|version| {
            Version::parse(version).map(Release).ok_or_else(|| {
                let example = Self { family, runtime, release: runtime.versions.last().copied(), chosen: true };
                TargetError(format!("`{version}` is not a version; write, for example, {example}"))
            })
        });
        Ok(Self { family, runtime, release: release.transpose()?, chosen: true })
    }

    /// Every runtime that takes `format`, the default first, each at its newest release.
    pub fn choices(format: &str) -> impl Iterator<Item = Self> {
        let family = Family::of(format);
        family.runtimes_for(format).map(move |runtime| Self { family, runtime, release: None, chosen: true })
    }

    /// This runtime at each release worth offering, oldest first. Empty for a runtime without versions.
    pub fn releases(self) -> impl DoubleEndedIterator<Item = Self> {
        self.runtime.versions.iter().map(move |&release| Self { release: Some(release), ..self })
    }

    /// The release whose limits apply. None for a runtime without versions.
    pub fn effective_release(&self) -> Option<Release> {
        self.release.or(self.runtime.versions.last().copied())
    }

    /// Whether the target is at `release` or later.
    pub fn has_reached(&self, release: Release) -> bool {
        self.effective_release().is_none_or(|own| own >= release)
    }

    /// For people: `Paddle Lite, ARM, 2.13`.
    pub fn title(&self) -> String {
        match self.release {
            Some(release) => format!("{}, {release}", self.runtime.name),
            None => self.runtime.name.clone(),
        }
    }

    /// What this runtime does when an op of this native type breaks the rule, where that has been confirmed.
    pub fn outcome(&self, rule: &str, op_type: &str) -> Option<&'static Outcome> {
        let like = self.family.runtimes.iter().find(|other| Some(&other.id) == self.runtime.like.as_ref());
        let specific = format!("{rule} {op_type}");
        let of = |runtime: &'static Runtime| runtime.outcome.get(&specific).or_else(|| runtime.outcome.get(rule));
        of(self.runtime).or_else(|| of(like?))
    }
}

/// As `--target` takes it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.runtime.id)?;
        self.release.map_or(Ok(()), |release| write!(f, "@{release}"))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self})")
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        (&self.runtime.id, self.release, self.chosen) == (&other.runtime.id, other.release, other.chosen)
    }
}

impl Eq for Target {}
