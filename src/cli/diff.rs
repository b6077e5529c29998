//! `opscope diff`.

use std::path::PathBuf;

use clap::Args;

use super::{AnalysisArgs, Outcome, OutputFormat, Status, print};
use crate::diff::{self, A, B};
use crate::formats;
use crate::weights::TO_THE_END;

/// Compare two models, of the same format or not
#[derive(Args)]
pub(super) struct Diff {
    a: PathBuf,
    b: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

impl Diff {
    pub fn run(self) -> Outcome {
        let models = [formats::load(&self.a)?.into(), formats::load(&self.b)?.into()];
        let analyses = diff::analyse(models, &self.analysis.options().sizes)?;
        let models = [&analyses[A], &analyses[B]];
        let diff = diff::Diff::new(models, TO_THE_END)?;
        print(&match self.format {
            OutputFormat::Text => diff.text(models),
            OutputFormat::Json => format!("{:#}\n", diff.json(models)),
        })?;
        Ok(if diff.is_same() { Status::Fine } else { Status::Found })
    }
}
