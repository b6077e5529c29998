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
    let sizes = shape.trim().trim_matches(['[', ']']);
    let size = |size: &str| if size.trim() == "?" { Ok(None) } else { parse_size(size).map(Some) };
    let sizes = if sizes.is_empty() { Ok(Vec::new()) } else { sizes.split(['x', 'X', '×', ',']).map(size).collect() };
    Ok((name.to_owned(), sizes?))
}

fn parse_dim(text: &str) -> Result<(String, i64), String> {
    let (name, size) = text.rsplit_once('=').ok_or("write the symbol, then =, then its value: batch=4")?;
    Ok((name.to_owned(), parse_size(size)?))
}

fn parse_size(text: &str) -> Result<i64, String> {
    text.trim().parse().ok().filter(|&size| size >= 0).ok_or_else(|| format!("`{text}` is not a size"))
}
