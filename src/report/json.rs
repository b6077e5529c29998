//! One model's entry in `check --format json`.

use std::path::Path;

use serde_json::{Value, json};

use crate::analysis::{Analysis, Gap};
use crate::checks::Finding;

/// `path` is as the user gave it.
pub fn findings_json(analysis: &Analysis, path: &Path) -> Value {
    let model = &analysis.model;
    let finding = |finding: &Finding| {
        let outputs: Vec<_> =
            finding.op.iter().flat_map(|&op| model[op].output_tensors()).map(|tensor| &model[tensor].name).collect();
        json!({
            "rule": finding.rule.name,
            "severity": finding.severity.name(),
            "op": finding.op.map(|op| &model[op].name),
            "type": finding.op.map(|op| &model[op].op_type),
            "index": finding.op.map(|op| model[op].index),
            "graph": finding.op.map(|op| &model[model[op].graph].name),
            "module": finding.op.map(|op| model.scope(op)),
            "outputs": outputs,
            "message": finding.message,
            "causes": finding.causes,
            "help": finding.help,
            "target": finding.target.map(|target| target.to_string()),
        })
    };
    let summary = analysis.summary();
    let gap = |gap: &Gap| json!({"ops": gap.ops, "cause": gap.cause.explain(model)});
    json!({
        "path": path.to_string_lossy(),
        "format": model.format,
        "target": analysis.target.to_string(),
        "ops": summary.ops,
        "unchecked_ops": summary.unchecked_ops,
        "gaps": summary.gaps.iter().map(gap).collect::<Vec<_>>(),
        "findings": analysis.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

/// The entry of a file that could not be analysed.
pub fn failure_json(path: &Path, error: &str) -> Value {
    json!({ "path": path.to_string_lossy(), "error": error, "findings": [] })
}
