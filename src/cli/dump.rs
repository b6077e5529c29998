//! `opscope dump`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::Args;

use super::{AnalysisArgs, Outcome, Status, ignore_closed_pipe};
use crate::report;

/// Print every op and every tensor's shape as JSON
#[derive(Args)]
pub(super) struct Dump {
    model: PathBuf,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

impl Dump {
    pub fn run(self) -> Outcome {
        let analysis = self.analysis.analyse(&self.model)?;
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        ignore_closed_pipe(report::dump(&analysis, &mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()))?;
        Ok(Status::Fine)
    }
}
