//! Each condition in words, for listing a target's limits.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use super::when::*;

/// `A B; from 2.8: C`.
fn listed(additions: &Additions) -> String {
    let groups = additions.iter().enumerate().map(|(position, (release, names))| {
        let opening = if position == 0 { String::new() } else { format!("from {release}: ") };
        opening + &names.sorted().join(" ")
    });
    groups.format("; ").to_string()
}

impl Display for BroadcastLimit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::FirstStretches => f.write_str("the first operand is stretched or has the lower rank"),
            Self::SecondStretchesInside { .. } => f.write_str("the second operand has a 1 before its last other size"),
            Self::BothStretch { .. } => f.write_str("both operands are stretched"),
            Self::GeneralAboveRank(rank) => write!(f, "an inner axis is stretched above rank {rank}"),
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
            Self::InputTypeOutside(dtypes) => write!(f, "the input is not {}", dtypes.sorted().join(" or ")),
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
            Self::InputNot(rank) => write!(f, "the input's rank is not {rank}"),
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
