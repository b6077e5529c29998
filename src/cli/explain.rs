//! `opscope explain`.

use clap::Args;

use super::options::rule_names;
use super::{Outcome, Status, print};
use crate::checks::{self, RULES};
use crate::report;

/// Explain a rule, or list them all
#[derive(Args)]
pub(super) struct Explain {
    #[arg(value_parser = rule_names(), hide_possible_values = true)]
    rule: Option<String>,
    /// Explain every rule
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

impl Explain {
    pub fn run(self) -> Outcome {
        print(&match self.rule.as_deref().and_then(checks::rule) {
            Some(rule) => report::explain(rule),
            None if self.all => report::manual(),
            None => RULES.iter().map(|rule| format!("{:23}{}\n", rule.name, rule.what)).collect(),
        })?;
        Ok(Status::Fine)
    }
}
