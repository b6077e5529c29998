//! The options of every subcommand that analyses a model.

use std::path::Path;

use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::analysis::{self, Analysis, Options};
use crate::checks::RULES;
use crate::shapes::InputSizes;

#[derive(Args)]
pub(super) struct AnalysisArgs {
    /// Set an input's shape, even a fixed one; ? leaves a size open
    #[arg(long, value_name = "NAME=1x3x224x224", value_parser = parse_input)]
    input: Vec<(String, Vec<Option<i64>>)>,
    /// Give one symbol a value
    #[arg(long, value_name = "batch=4", value_parser = parse_dim)]
    dim: Vec<(String, i64)>,
    /// The runtime to check for; `opscope targets` lists them
    #[arg(long, value_name = "ID[@VERSION]")]
    target: Option<String>,
    /// Switch a rule off; `opscope explain` lists them
    #[arg(long, value_name = "RULE", value_parser = rule_names(), hide_possible_values = true)]
    allow: Vec<String>,
}

impl AnalysisArgs {
    pub fn options(&self) -> Options {
        let sizes =
            InputSizes { inputs: self.input.iter().cloned().collect(), dims: self.dim.iter().cloned().collect() };
        Options { sizes, target: self.target.clone(), allowed: self.allow.iter().cloned().collect() }
    }

    pub fn analyse(&self, path: &Path) -> Result<Analysis, analysis::Error> {
        Analysis::open(path, self.options())
    }
}

pub(super) fn rule_names() -> PossibleValuesParser {
    PossibleValuesParser::new(RULES.iter().map(|rule| rule.name))
}

fn parse_input(text: &str) -> Result<(String, Vec<Option<i64>>), String> {
    let (name, shape) =
        text.rsplit_once('=').ok_or("write the input's name, then =, then its sizes: image=1x3x224x224")?;
    Ok((name.to_owned(), InputSizes::parse_shape(shape)?))
}

fn parse_dim(text: &str) -> Result<(String, i64), String> {
    let (name, size) = text.rsplit_once('=').ok_or("write the symbol, then =, then its value: batch=4")?;
    Ok((name.to_owned(), InputSizes::parse_size(size)?))
}
