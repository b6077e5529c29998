//! `opscope weights`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::{Outcome, OutputFormat, Status, print};
use crate::formats;
use crate::model::Model;
use crate::report::plain;
use crate::weights::{self, Data, Stats, Suspect, TO_THE_END};

/// Scan all weights for NaN, infinity and values beyond float16, or describe or save one constant
#[derive(Args)]
pub(super) struct Weights {
    model: PathBuf,
    /// The constant to describe
    name: Option<String>,
    /// Save the constant for NumPy
    #[arg(short, long, value_name = "OUT.npy", requires = "name")]
    output: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

impl Weights {
    pub fn run(self) -> Outcome {
        let model = formats::load(&self.model)?;
        let Some(name) = &self.name else { return self.scan(&model) };
        let tensor = model.tensor_named(name).ok_or_else(|| format!("there is no tensor \"{name}\""))?;
        if let Some(path) = &self.output {
            weights::save_npy(&model, tensor, path)?;
            return Ok(Status::Fine);
        }
        let data = Data::open(&model, tensor)?;
        let stats = Stats::of(&data, TO_THE_END)?;
        let finite = |value: f64| json!((stats.finite > 0).then_some(value));
        let figures = [
            ("dtype", json!(data.dtype.name())),
            ("shape", json!(data.sizes)),
            ("min", finite(stats.min)),
            ("max", finite(stats.max)),
            ("mean", finite(stats.mean)),
            ("deviation", finite(stats.deviation())),
            ("zeros", json!(stats.zeros)),
            ("nan", json!(stats.nans)),
            ("infinite", json!(stats.infinities)),
            ("beyond_fp16", json!(stats.beyond_fp16)),
            ("first_outlier", json!(stats.first_outlier.map(|position| data.coordinates(position)))),
        ];
        let quantization = model[tensor].quantization.iter().flat_map(|given| {
            [("scales", json!(*given.scales)), ("zero_points", json!(*given.zero_points)), ("axis", json!(given.axis))]
        });
        let figures = figures.into_iter().chain(quantization);
        print(&match self.format {
            OutputFormat::Text => {
                figures.map(|(name, value)| format!("{name:15}{}\n", value.to_string().trim_matches('"'))).collect()
            }
            OutputFormat::Json => format!("{:#}\n", figures.collect::<serde_json::Value>()),
        })?;
        Ok(Status::Fine)
    }

    fn scan(&self, model: &Model) -> Outcome {
        let scan = weights::scan(model, TO_THE_END)?;
        let line = |suspect: &Suspect| format!("{}: {}\n", plain(&model[suspect.tensor].name), suspect.describe());
        let entry = |&Suspect { tensor, nans, infinities, beyond_fp16, largest }| json!({"name": model[tensor].name, "nan": nans, "infinite": infinities, "beyond_fp16": beyond_fp16, "largest": largest});
        print(&match self.format {
            OutputFormat::Text => scan.suspects.iter().map(line).collect::<String>() + &plain(&scan.summary()) + "\n",
            OutputFormat::Json => {
                let unread =
                    scan.unread.iter().map(|(id, error)| json!({"name": model[*id].name, "error": error.to_string()}));
                let suspects = scan.suspects.iter().map(entry).collect_vec();
                let all = json!({"tensors": scan.tensors, "values": scan.values, "suspects": suspects, "unread": unread.collect_vec()});
                format!("{all:#}\n")
            }
        })?;
        Ok(if scan.suspects.is_empty() { Status::Fine } else { Status::Found })
    }
}
