//! `opscope extract`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;

use super::{AnalysisArgs, Outcome, Status, print};
use crate::extract::{self, Selection};
use crate::formats::Boundary;
use crate::model::{DType, Model, TensorId};
use crate::report::plain;
use crate::shapes::Info;

/// Save the ops between tensors as a model of their own (ONNX and Paddle .pdmodel)
#[derive(Args)]
pub(super) struct Extract {
    model: PathBuf,
    /// Make this tensor an input [default: the model's inputs]
    #[arg(long, value_name = "TENSOR")]
    from: Vec<String>,
    /// Make this tensor an output [default: the outputs that --from leads to]
    #[arg(long, value_name = "TENSOR")]
    to: Vec<String>,
    /// Write zeros in place of large weights, for a model that cannot be shared
    #[arg(long)]
    strip_weights: bool,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

impl Extract {
    pub fn run(self) -> Outcome {
        let analysis = self.analysis.analyse(&self.model)?;
        let model = &*analysis.model;
        let tensors = |names: &[String]| names.iter().map(|name| tensor(model, name)).collect::<Result<_, _>>();
        let selection = Selection::Between { from: tensors(&self.from)?, to: tensors(&self.to)? };
        let cut = extract::choose(model, &analysis.shapes, &selection, self.strip_weights)?;
        let files = extract::save(model, &cut, &self.output)?;

        let files = files.iter().map(|file| file.display()).join(" and ");
        let mut text = format!("Wrote {} of {} ops to {}\n", cut.ops.len(), model.main().ops.len(), plain(&files));
        for (side, boundaries) in [("input", &cut.inputs), ("output", &cut.outputs)] {
            for boundary in boundaries {
                let (name, dtype) = (plain(&model[boundary.tensor].name), boundary.dtype.map_or("?", DType::name));
                writeln!(
                    text,
                    "  {side:6}  {name}  {dtype} {}",
                    declared_shape(boundary, &analysis.shapes[boundary.tensor])
                )?;
            }
        }
        if self.strip_weights {
            text += "Large weights are zeros. Names, and constants as small as a short bias, are kept.\n";
        }
        print(&text)?;
        Ok(Status::Fine)
    }
}

fn declared_shape(boundary: &Boundary, info: &Info) -> String {
    match &boundary.shape {
        Some(dims) if info.shape.is_none() => format!("[{}]", vec!["?"; dims.len()].join(", ")),
        _ => info.shape_text(),
    }
}

/// A sub-graph may reuse a name, so the main graph's tensor comes first.
fn tensor(model: &Model, name: &str) -> Result<TensorId, String> {
    let named = model.tensor_ids().filter(|&tensor| model[tensor].name == name);
    named.min_by_key(|&tensor| model[tensor].graph).ok_or_else(|| {
        let quoted = |tensor: TensorId| format!("\"{}\"", model[tensor].name);
        if let Some(op) = model.op_named(name) {
            let [reads, writes] = [&model[op].inputs, &model[op].outputs]
                .map(|ports| ports.iter().filter_map(|port| port.tensor).map(quoted).join(", "));
            return format!("\"{name}\" is an op, not a tensor; it reads {reads} and writes {writes}");
        }
        let wanted = name.to_lowercase();
        let similar = model.tensor_ids().filter(|&tensor| model[tensor].name.to_lowercase().contains(&wanted));
        match similar.take(5).map(quoted).join(", ") {
            similar if similar.is_empty() => format!("there is no tensor \"{name}\"; `opscope dump` lists them"),
            similar => format!("there is no tensor \"{name}\"; similar names are {similar}"),
        }
    })
}
