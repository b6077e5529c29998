//! `opscope search`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::{AnalysisArgs, Outcome, OutputFormat, Status, print};
use crate::report::plain;
use crate::search::{Found, Hit, Index};

/// Find ops and tensors by name, type, number, attribute or shape, or by a runtime's error message
#[derive(Args)]
pub(super) struct Search {
    model: PathBuf,
    /// Words that must all match, or the message
    text: String,
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

impl Search {
    pub fn run(self) -> Outcome {
        let analysis = self.analysis.analyse(&self.model)?;
        let results = Index::new(&analysis).search(&analysis, &self.text);
        let finding = |hit: &Hit| hit.finding.map(|position| &analysis.findings[position]);
        let line = |hit: &Hit| {
            let (kind, name, reason) = (hit.found.kind(&analysis), hit.found.name(&analysis), hit.reason(&analysis));
            let explained = finding(hit).map(|finding| format!("    {}\n", plain(&finding.message)));
            format!("{}\n{}", plain(&format!("{kind} {name}  {reason}")), explained.unwrap_or_default())
        };
        let entry = |hit: &Hit| {
            let outputs = match hit.found {
                Found::Op(op) => analysis.model[op].output_tensors().map(|id| &analysis.model[id].name).collect_vec(),
                _ => Vec::new(),
            };
            json!({
                "type": hit.found.kind(&analysis),
                "name": hit.found.name(&analysis),
                "outputs": outputs,
                "reason": hit.reason(&analysis),
                "rule": finding(hit).map(|finding| finding.rule.name),
            })
        };
        print(&match self.format {
            OutputFormat::Text => {
                results.hits.iter().map(line).chain(results.advice().map(|text| text + "\n")).collect()
            }
            OutputFormat::Json => format!("{:#}\n", json!({ "hits": results.hits.iter().map(entry).collect_vec() })),
        })?;
        Ok(Status::Fine)
    }
}
