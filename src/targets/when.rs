//! The conditions that target data may put on an op, one type per rule.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Names, Release};

/// What each release added. Release `0` holds what has been there from the start.
pub type Additions = BTreeMap<Release, Names>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum BroadcastLimit {
    /// The first operand is stretched, or has the lower rank.
    FirstStretches {
        #[serde(default)]
        lower_rank_works: bool,
    },
    /// The second operand has a stretched 1 that is not among its trailing 1s.
    SecondStretchesInside {
        #[serde(default)]
        one_axis_works: bool,
    },
    /// No operand has the result's size.
    BothStretch {
        #[serde(default)]
        stored_operand_works: bool,
        except_at_rank: Option<usize>,
    },
    /// Above this rank, an operand is stretched other than as a scalar, a channel vector or along leading axes.
    GeneralAboveRank(usize),
    /// The ranks differ and exceed 1, and the pair is no channels-last image with a plane, a gate or a scalar.
    UnequalRanks,
    /// At equal ranks, an operand is stretched along axes that the entry for that rank does not list.
    AxesOutside(Vec<AxisLists>),
    /// The second operand's rank is none of these.
    SecondRankOutside(Vec<usize>),
    /// An operand from this position on is stretched, or has fewer axes than the result.
    AnyStretches {
        from: usize,
        #[serde(default)]
        scalar_works: bool,
    },
    /// More than a scalar is stretched, above the op's rank. Entries are `TYPE@RANK`, from the release on.
    AboveByRelease(Additions),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum AxesLimit {
    /// The axes are an operand, even a constant one.
    AxesFromInput,
    /// The axes are computed from constants and sizes.
    AxesComputed,
    /// The axes depend on the values fed to the model.
    AxesAtRunTime,
    SeveralAxes {
        above_rank: usize,
    },
    /// There are several axes, and the entry for the input's rank does not list them in that order.
    ListOutside(Vec<AxisLists>),
    DropsAxes,
    /// The first axis is dropped, and one with several elements takes its place.
    DropsFirstAxis,
    ScalarResult,
    AxisOutside {
        first: i64,
        last: i64,
        /// The runtime does not count negative axes from the end.
        #[serde(default)]
        as_written: bool,
    },
}

/// The lists of axes that a kernel takes, on inputs of these ranks.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AxisLists {
    pub ranks: Vec<usize>,
    pub lists: Vec<Vec<usize>>,
}

impl AxisLists {
    /// None where no entry limits the rank.
    pub fn at_rank(entries: &[Self], rank: usize) -> Option<&[Vec<usize>]> {
        entries.iter().find(|entry| entry.ranks.contains(&rank)).map(|entry| &entry.lists[..])
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum OpLimit {
    Always,
    /// A gradient or optimiser op.
    Training,
    /// Its type is not among these.
    MissingFrom(Additions),
    /// The attribute that selects its function has none of these values.
    VariantMissing {
        attribute: String,
        since: Additions,
    },
    /// By attribute, the only values that work.
    SettingOutside(BTreeMap<String, Names>),
    /// The input at `slot` has none of these types.
    TypeOutside {
        #[serde(default)]
        slot: usize,
        types: Names,
    },
    /// An input or output that depends on the values fed to the model has none of these types.
    ActivationTypeOutside(Names),
    /// Entries are `TYPE:DTYPE` for the first input's type, or `TYPE:DTYPE,DTYPE` for the first two.
    TypeMissing {
        added: Additions,
        #[serde(default)]
        never: Names,
    },
    /// An op makes the input at one of these slots, even if only from constants and sizes.
    Computed(Vec<usize>),
    /// The input at one of these slots depends on the values fed to the model.
    AtRunTime(Vec<usize>),
    /// The input at this slot is a constant.
    Stored(usize),
    /// It has another number of outputs.
    OutputsNot(usize),
    /// An op of the standard domain that is not understood, and whose type is not among these.
    UnknownOutside(Names),
    /// An op that is not understood, of a domain other than the standard one and these.
    UnknownInDomainOutside(Names),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum RankLimit {
    /// Any input or output has a higher rank.
    Above(usize),
    /// As `Above`, but the converter fuses a channel shuffle into one op.
    AboveOutsideShuffles(usize),
    OutputAbove(usize),
    /// As `Above`, with entries `TYPE@RANK` that hold from the release on.
    AboveByRelease(Additions),
    /// The first input's rank is none of these.
    InputNot(Vec<usize>),
    /// Either of the first two inputs has another rank.
    PairNot(usize),
    /// A constant input has another rank.
    StoredNot(usize),
    /// A constant input has four axes, and several elements along the first.
    StoredBatch,
    /// It has none of these attributes, because the converter could not write a shape of so many axes.
    LacksShape(Names),
    /// The result's first axis has another size than the input's.
    BatchChanges,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PrecisionLimit {
    /// The runtime computes float32 ops in float16.
    Half,
    /// As `Half`, but an op in whose attribute this bit is set stays in float32.
    HalfUnlessBit { attribute: String, bit: u8 },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum ConverterLimit {
    /// The op has no output of this role.
    LacksOutput(String),
    /// The operand of this role is a 1x1 filter that an op computes, unless by `folded` ops from a weight.
    ComputedPointwiseFilter {
        role: String,
        #[serde(default)]
        folded: Names,
    },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum VersionLimit {
    /// A number among the model's properties exceeds the highest that the release reads. Where the property is a
    /// list, the number is in the item that starts with `entry`.
    PropertyAbove {
        name: String,
        #[serde(default)]
        entry: String,
        called: String,
        highest: BTreeMap<Release, i64>,
    },
    /// Another release wrote the file.
    WriterDiffers,
    /// Entries are `TYPE@VERSION`, the highest version of the op that the release added.
    OpVersionAbove(Additions),
    /// The op has no output of this role.
    LacksOutput(String),
    /// The result has no axes.
    MakesScalar,
    /// By op type, the attributes that it must have.
    LacksAttribute(BTreeMap<String, Names>),
    /// The attribute `needed_by` is set, and `flag` is not.
    LacksFlag { flag: String, needed_by: String },
}
