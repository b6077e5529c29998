//! `opscope check`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{AnalysisArgs, Outcome, OutputFormat, Status, complain, print};
use crate::analysis::Error;
use crate::report::{self, Totals};

/// Say what is wrong with models, why, and how to fix it
#[derive(Args)]
pub(super) struct Check {
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
    /// Exit with status 1 on warnings too
    #[arg(long, value_enum)]
    deny: Option<Deny>,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Deny {
    Warnings,
}

impl Check {
    pub fn run(self) -> Outcome {
        let (mut totals, mut entries) = (Totals::default(), Vec::new());
        for path in &self.models {
            match self.analysis.analyse(path) {
                Ok(analysis) => {
                    totals.add(&analysis);
                    match self.format {
                        OutputFormat::Text => print(&report::findings_text(&analysis))?,
                        OutputFormat::Json => entries.push(report::findings_json(&analysis, path)),
                    }
                }
                Err(error) => {
                    let names_the_file = matches!(error, Error::Load(_));
                    let message =
                        if names_the_file { error.to_string() } else { format!("{}: {error}", path.display()) };
                    complain(&message);
                    totals.unreadable += 1;
                    entries.push(report::failure_json(path, &message));
                }
            }
        }
        match self.format {
            OutputFormat::Text if totals.models == 0 => {}
            OutputFormat::Text => print(&format!("{totals}\n"))?,
            OutputFormat::Json => print(&format!("{:#}\n", serde_json::json!({ "models": entries })))?,
        }
        Ok(match totals {
            Totals { unreadable: 1.., .. } => Status::Failed,
            Totals { errors: 1.., .. } => Status::Found,
            Totals { warnings: 1.., .. } if self.deny.is_some() => Status::Found,
            _ => Status::Fine,
        })
    }
}
