//! The `reduce-axis-runtime` rule.

use crate::checks::{Context, Finding, Rule};
use crate::model::Severity;
use crate::shapes::AxesSource;

pub static RULE: Rule = Rule {
    name: "reduce-axis-runtime",
    what: "The axes of a reduction depend on the values fed to the model.",
    why: "The result's shape is then unknown until the model runs. ONNX Runtime accepts that; many converters and accelerators \
          refuse it, ignore the axes or crash. Constants, and axes computed from ranks and sizes, are spared.",
    example: "The exporter made `dim` an input of the model.",
    fix: "Make the axes a constant or an attribute.",
    messages: &["Axis input must be an initializer"],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.axes().filter_map(|(op, fact)| {
        let AxesSource::Runtime(axes) = fact.source else { return None };
        // Where the operand is simply missing, or its maker failed, that is the fault.
        context.shape(axes)?;
        let name = context.quoted(axes);
        let predicate = format!("takes its axes from {name}, which depends on the values fed to the model");
        let finding = context.finding(
            &RULE,
            Severity::Warning,
            op,
            &predicate,
            format!("Replace {name} by a constant, and export again."),
        );
        Some(Finding { path: vec![axes], ..finding })
    });
    findings.collect()
}
