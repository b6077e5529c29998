//! One file of target data: the runtimes of a format, and their limits by rule.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::when::*;
use super::{Effect, Limit, Release};

macro_rules! data {
    ($file:literal) => {
        LazyLock::new(|| {
            toml::from_str(include_str!(concat!("../../assets/targets/", $file)))
                .expect(concat!("the tests parse ", $file))
        })
    };
}

/// Each file is parsed when a model of one of its formats first needs it.
static FAMILIES: [(&[&str], LazyLock<Family>); 6] = [
    (&["onnx"], data!("onnx.toml")),
    (&["paddle", "pir", "paddle-lite"], data!("paddle.toml")),
    (&["mnn"], data!("mnn.toml")),
    (&["tnn"], data!("tnn.toml")),
    (&["tflite"], data!("tflite.toml")),
    (&["ncnn"], data!("ncnn.toml")),
];

/// Within a rule, the first limit that an op breaks is the one reported.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Family {
    #[serde(rename = "runtime")]
    pub runtimes: Vec<Runtime>,
    pub broadcast_target: Vec<Limit<BroadcastLimit>>,
    pub reduce_axis_target: Vec<Limit<AxesLimit>>,
    pub unsupported_op: Vec<Limit<OpLimit>>,
    pub rank_limit: Vec<Limit<RankLimit>>,
    pub precision_risk: Vec<Limit<PrecisionLimit>>,
    pub converter_crash: Vec<Limit<ConverterLimit>>,
    pub version_skew: Vec<Limit<VersionLimit>>,
}

impl Family {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FAMILIES.iter().map(|(_, family)| &**family)
    }

    /// Empty for a format that has no target data.
    pub fn of(format: &str) -> &'static Self {
        static EMPTY: LazyLock<Family> = LazyLock::new(Family::default);
        FAMILIES.iter().find(|(formats, _)| formats.contains(&format)).map_or(&EMPTY, |(_, family)| family)
    }

    /// The runtimes that take `format`, the default first.
    pub fn runtimes_for(&self, format: &str) -> impl Iterator<Item = &Runtime> {
        self.runtimes.iter().filter(move |runtime| runtime.formats.iter().any(|own| own == format))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Runtime {
    /// As `--target` takes it.
    pub id: String,
    pub name: String,
    /// The ids of the formats that it, or its converter, reads.
    pub formats: Vec<String>,
    /// Releases to offer, oldest first. The last is the newest known; any other version is accepted too.
    pub versions: Vec<Release>,
    /// As a default target, it is taken to be of the release that wrote the file.
    pub(super) follows_writer: bool,
    /// The runtime whose outcomes it shares, apart from its own.
    pub(super) like: Option<String>,
    /// By rule, or by rule and native op type with a space between.
    pub outcome: BTreeMap<String, Outcome>,
}

impl Runtime {
    /// Stands in for a format that has no target data.
    pub(super) fn unknown() -> &'static Self {
        static UNKNOWN: LazyLock<Runtime> =
            LazyLock::new(|| Runtime { id: "cpu".into(), name: "CPU".into(), ..Runtime::default() });
        &UNKNOWN
    }
}

/// What a runtime does about a fault.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    pub effect: Effect,
    does: String,
    /// A fixed part of the message that it prints.
    pub says: Option<String>,
}

impl Outcome {
    /// Full sentences that name the runtime and quote its message.
    pub fn text(&self) -> String {
        with_quote(&self.does, self.says.as_deref())
    }
}

pub(super) fn with_quote(does: &str, says: Option<&str>) -> String {
    says.map_or_else(|| does.to_owned(), |says| format!("{does} It prints \"{says}\"."))
}
