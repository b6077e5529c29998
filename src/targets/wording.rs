//! Each condition in words, for listing a target's limits.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use super::Names;
use super::when::*;

/// `A B; from 2.8: C`.
fn listed(additions: &Additions) -> String {
    let groups = additions.iter().enumerate().map(|(position, (release, names))| {
        let opening = if position == 0 { String::new() } else { format!("from {release}: ") };
        opening + &names.sorted().join(" ")
    });
    groups.format("; ").to_string()
}

fn either(names: &Names) -> String {
    names.sorted().join(" or ")
}

impl Display for AxisLists {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{:?} at rank {}", self.lists, self.ranks.iter().format(" or "))
    }
}

impl Display for BroadcastLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::FirstStretches { lower_rank_works: true } => {
                f.write_str("the first operand is stretched at equal ranks")
            }
            Self::FirstStretches { .. } => f.write_str("the first operand is stretched or has the lower rank"),
            Self::SecondStretchesInside { .. } => f.write_str("the second operand has a 1 before its last other size"),
            Self::BothStretch { .. } => f.write_str("both operands are stretched"),
            Self::GeneralAboveRank(rank) => write!(f, "an inner axis is stretched above rank {rank}"),
            Self::AxesOutside(entries) => write!(f, "the stretched axes are none of {}", entries.iter().format("; ")),
            Self::SecondRankOutside(ranks) => {
                write!(f, "the second operand's rank is not {}", ranks.iter().join(" or "))
            }
            Self::AnyStretches { scalar_works: true, .. } => f.write_str("more than a scalar is stretched"),
            Self::AnyStretches { .. } => f.write_str("an operand is stretched or has the lower rank"),
            Self::AboveByRelease(ranks) => write!(f, "an operand is stretched above the rank {}", listed(ranks)),
            Self::UnequalRanks => {
                f.write_str("the ranks differ and exceed 1, except for an image with a plane or a gate")
            }
        }
    }
}

impl Display for AxesLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::AxesFromInput => f.write_str("the axes are an input, even a constant one"),
            Self::AxesComputed => f.write_str("the axes are computed by other ops"),
            Self::AxesAtRunTime => f.write_str("the axes depend on the values fed to the model"),
            Self::SeveralAxes { above_rank: 0 } => f.write_str("several axes are reduced"),
            Self::SeveralAxes { above_rank } => write!(f, "several axes are reduced above rank {above_rank}"),
            Self::ListOutside(entries) => write!(f, "several axes are none of {}", entries.iter().format("; ")),
            Self::DropsFirstAxis => f.write_str("the first axis is dropped"),
            Self::DropsAxes => f.write_str("reduced axes are dropped"),
            Self::ScalarResult => f.write_str("the result is a scalar"),
            Self::AxisOutside { first, last, .. } => write!(f, "the axis is outside {first} to {last}"),
        }
    }
}

impl Display for OpLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Always | Self::Training => f.write_str("always"),
            Self::MissingFrom(additions) => write!(f, "the op is none of {}", listed(additions)),
            Self::VariantMissing { attribute, since } => write!(f, "{attribute} is none of {}", listed(since)),
            Self::SettingOutside(settings) => {
                let each = settings.iter().map(|(name, values)| format!("{name} is not {}", either(values)));
                each.format(", or ").fmt(f)
            }
            Self::TypeOutside { slot, types } => write!(f, "input {slot} is not {}", either(types)),
            Self::ActivationTypeOutside(types) => write!(f, "an activation is not {}", either(types)),
            Self::TypeMissing { added, never } => {
                let until =
                    added.iter().map(|(release, names)| format!("before {release}, {}", names.sorted().join(" ")));
                let groups = until.chain([never.sorted().join(" ")]).filter(|group| !group.is_empty());
                write!(f, "the op and its type are among: {}", groups.format("; "))
            }
            Self::Computed(slots) => write!(f, "input {} is not a constant", slots.iter().join(" or ")),
            Self::AtRunTime(slots) => {
                write!(f, "input {} depends on the values fed to the model", slots.iter().join(" or "))
            }
            Self::Stored(slot) => write!(f, "input {slot} is a constant"),
            Self::OutputsNot(count) => write!(f, "the number of outputs is not {count}"),
            Self::UnknownOutside(_) => f.write_str("the op is in the standard domain but is no standard op"),
            Self::UnknownInDomainOutside(domains) => {
                write!(f, "the op's domain is none of {}", domains.sorted().join(" "))
            }
        }
    }
}

impl Display for RankLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Above(rank) => write!(f, "a tensor's rank is above {rank}"),
            Self::AboveOutsideShuffles(rank) => write!(f, "a tensor's rank is above {rank}, outside a channel shuffle"),
            Self::OutputAbove(rank) => write!(f, "the result's rank is above {rank}"),
            Self::AboveByRelease(ranks) => write!(f, "a tensor's rank is above {}", listed(ranks)),
            Self::InputNot(ranks) => write!(f, "the input's rank is not {}", ranks.iter().join(" or ")),
            Self::PairNot(rank) => write!(f, "an operand's rank is not {rank}"),
            Self::StoredNot(rank) => write!(f, "a constant operand's rank is not {rank}"),
            Self::LacksShape(_) => f.write_str("the target shape is left out"),
            Self::StoredBatch => f.write_str("a constant operand has four axes, and the first is not 1"),
            Self::BatchChanges => f.write_str("the size of the first axis changes"),
        }
    }
}

impl Display for PrecisionLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str("a constant or a sum of squares may overflow float16")
    }
}

impl Display for ConverterLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::LacksOutput(role) => write!(f, "there is no {role} output"),
            Self::ComputedPointwiseFilter { .. } => f.write_str("a 1x1 filter is computed by other ops"),
        }
    }
}

impl Display for VersionLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::PropertyAbove { called, .. } => write!(f, "the {called} is newer than the release"),
            Self::WriterDiffers => f.write_str("another release wrote the file"),
            Self::OpVersionAbove(_) => f.write_str("the op's version is newer than the release"),
            Self::LacksOutput(role) => write!(f, "there is no {role} output"),
            Self::MakesScalar => f.write_str("the result is a scalar"),
            Self::LacksAttribute(_) => f.write_str("a required attribute is absent"),
            Self::LacksFlag { flag, needed_by } => write!(f, "{needed_by} is set without {flag}"),
        }
    }
}
