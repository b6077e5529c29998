//! `opscope cost`.

use std::cmp::Reverse;
use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::{AnalysisArgs, Outcome, OutputFormat, Status, print};
use crate::cost::{self, Breakdown, Costs, Measure};
use crate::report::plain;
use crate::scene::Outline;

/// Count parameters, multiply-accumulates and activation bytes
#[derive(Args)]
pub(super) struct Cost {
    model: PathBuf,
    /// What each row stands for
    #[arg(long, value_enum, default_value_t = Breakdown::Type)]
    by: Breakdown,
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

impl Cost {
    pub fn run(self) -> Outcome {
        let analysis = self.analysis.analyse(&self.model)?;
        let costs = Costs::of(&analysis);
        let mut rows = costs.rows(&analysis.model, self.by, || Outline::new(&analysis).into());
        rows.sort_by_key(|row| {
            Reverse((row.cost.multiply_accumulates, row.cost.parameters, row.cost.activation_bytes))
        });
        let line = |[a, b, c]: [String; 3], name: &str| format!("{a:>16} {b:>16} {c:>16}  {}\n", plain(name));
        let figures = |cost: &cost::Cost| Measure::ALL.map(|measure| cost.text(measure));
        print(&match self.format {
            OutputFormat::Text => {
                let heading = line(Measure::ALL.map(|measure| measure.title().to_owned()), "Name");
                let body = rows.iter().map(|row| line(figures(&row.cost), &format!("{} ({})", row.name, row.kind)));
                let caveats = costs.caveats.iter().map(|caveat| format!("{}\n", plain(caveat)));
                [heading].into_iter().chain(body).chain([line(figures(&costs.total), "Total")]).chain(caveats).collect()
            }
            OutputFormat::Json => {
                let rows = rows.iter().map(|row| json!({"name": row.name, "kind": row.kind, "cost": row.cost}));
                format!("{:#}\n", json!({"total": costs.total, "caveats": costs.caveats, "rows": rows.collect_vec()}))
            }
        })?;
        Ok(Status::Fine)
    }
}
