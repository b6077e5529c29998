//! Words what is wrong between a `.tnnproto` and its `.tnnmodel`, as one problem at the layer that fails first.

use rustc_hash::FxHashSet;

use super::resources::Damage;
use crate::model::{Model, OpId, Problem, Severity};

const RECONVERT: &str = "Convert the model again and copy both files together; layer names are all that ties them.";

/// How the layers fared with the weights file.
#[derive(Default)]
pub struct Diagnosis {
    /// The layers that need an entry and have none.
    pub missing: Vec<OpId>,
    /// The layers whose entry contradicts them, each with a phrase that says how.
    pub misfits: Vec<(OpId, String)>,
    /// The entries that no layer has the name of, sorted.
    pub unclaimed: Vec<String>,
}

impl Diagnosis {
    /// For a graph with no weights file. Benchmark builds invent weights for most layers.
    pub fn absent(&self, model: &Model, file: &str) -> Option<Problem> {
        if let Some((op, outcome)) = self.guilty_matmul(model) {
            let message = format!(
                "MatMul has no weight, as there is no {file}: {outcome}. A benchmark build invents the weights of other \
                 layers, but not this one. Any other build refuses the model with \"model content is invalid\"."
            );
            let help = format!(
                "Put the {file} from the same conversion beside the graph. The benchmark scripts run every .tnnproto in \
                 their folder, so delete obsolete ones."
            );
            return Some(Problem::weights(Severity::Error, message, help).at(op));
        }
        let message = format!(
            "There is no {file} beside the graph. Only a benchmark build runs it, with weights that it invents; the \
             shapes shown are those of such a run."
        );
        let help = format!("Put {file} beside the graph to see and check the weights.");
        (!self.missing.is_empty()).then(|| Problem::weights(Severity::Note, message, help))
    }

    pub fn present(&self, model: &Model, file: &str, damage: Option<&Damage>) -> Option<Problem> {
        if let Some(damage) = damage {
            return Some(self.unreadable(model, file, damage));
        }
        if let Some(&first) = self.missing.first() {
            let unspecific = "TNN fails or crashes while it sets the layer up";
            let (op, outcome) = self.guilty_matmul(model).unwrap_or((first, unspecific));
            let others = match self.missing.len() - 1 {
                0 => String::new(),
                count => format!(" Entries for {count} more layers are missing too."),
            };
            let stale = self.unclaimed.first().map_or(String::new(), |name| {
                format!(" The file has entries that no layer is named after, such as \"{name}\", so it is from another export.")
            });
            let message = format!(
                "{} has no weights in {file}: {outcome}. TNN looks them up by the layer's name, \"{}\".{stale}{others}",
                model[op].op_type, model[op].name
            );
            return Some(Problem::weights(Severity::Error, message, RECONVERT).at(op));
        }
        if let Some((op, how)) = self.misfits.first() {
            let message = format!(
                "The entry for \"{}\" in {file} {how}. TNN does not compare them, and crashes or computes wrong numbers.",
                model[*op].name
            );
            return Some(Problem::weights(Severity::Error, message, RECONVERT).at(*op));
        }
        let message = format!(
            "{file} has {} entries that no layer is named after, such as \"{}\". TNN ignores them.",
            self.unclaimed.len(),
            self.unclaimed.first()?
        );
        Some(Problem::weights(Severity::Note, message, "Nothing, if layers were cut from the graph on purpose."))
    }

    fn unreadable(&self, model: &Model, file: &str, damage: &Damage) -> Problem {
        let place = damage.name.as_ref().map_or(String::new(), |name| format!(", in the data of \"{name}\""));
        let message = format!(
            "{file} is cut short or damaged at byte {}{place}, which leaves {} layers without weights. TNN refuses such a \
             file, or reads on past its end and computes wrong numbers.",
            damage.offset,
            self.missing.len()
        );
        let op = damage.name.as_ref().and_then(|name| model.op_named(name)).or(self.missing.first().copied());
        Problem { op, ..Problem::weights(Severity::Error, message, "Copy the file again, or convert the model again.") }
    }

    /// The MatMul that a missing weight shows at, and how it shows.
    fn guilty_matmul(&self, model: &Model) -> Option<(OpId, &'static str)> {
        let added: FxHashSet<_> =
            model.ops.iter().filter(|op| op.op_type == "Add").filter_map(|op| op.input(0)).collect();
        let mut matmuls = self.missing.iter().copied().filter(|&op| model[op].op_type.ends_with("MatMul"));
        let is_rewritten = |op: &OpId| {
            let op = &model[*op];
            op.attribute("weight_position").and_then(|position| position.int()) == Some(1)
                && op.output(0).is_some_and(|output| added.contains(&output))
        };
        // Only ARM builds rewrite a MatMul and its Add into a convolution, and that is where the lookup throws.
        let on_arm = "TNN fails with \"map::at: key not found\" on ARM, and crashes on other devices";
        let elsewhere =
            "TNN crashes, in a benchmark after the warning \"can't infer resource shape from MatMul param\"";
        matmuls.clone().find(is_rewritten).map(|op| (op, on_arm)).or_else(|| Some((matmuls.next()?, elsewhere)))
    }
}
