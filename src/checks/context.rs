//! What the rules read, and the wording that they share.

use std::cell::{Cell, LazyCell, OnceCell};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::shape::{Remedy, peculiar_help};
use super::valid_sizes::Constraints;
use super::{Finding, Rule, cause};
use crate::model::{Clash, Model, Op, OpId, Problem, ProblemKind, Semantics, Severity, TensorId};
use crate::shapes::{AxesFact, Axis, BroadcastFact, Conflict, Inference, InputSizes, Shape};
use crate::targets::Target;

/// Tracing a cause walks the graph, so only this many findings get one.
const MAX_TRACES: usize = 64;

type Deferred<'a, T> = LazyCell<T, Box<dyn FnOnce() -> T + 'a>>;

pub struct Context<'a> {
    pub model: &'a Model,
    pub shapes: &'a Inference,
    pub sizes: &'a InputSizes,
    pub target: Target,
    noted: Noted<'a>,
    open_shapes: Deferred<'a, Inference>,
    constraints: OnceCell<Constraints>,
    traces: Cell<usize>,
}

/// The few ops that most rules look at, gathered in one pass over a model that may not fit in the cache.
#[derive(Default)]
struct Noted<'a> {
    broadcasts: Vec<(OpId, &'a BroadcastFact)>,
    axes: Vec<(OpId, &'a AxesFact)>,
    conflicts: Vec<(OpId, &'a Conflict)>,
    problems: Vec<(Option<OpId>, &'a Problem)>,
    /// Every op, by its type and variant.
    by_type: FxHashMap<(&'a str, Option<&'a str>), Vec<OpId>>,
}

impl<'a> Noted<'a> {
    fn new(model: &'a Model, shapes: &'a Inference) -> Self {
        let mut noted =
            Self { problems: model.problems.iter().map(|problem| (problem.op, problem)).collect(), ..Self::default() };
        for op in model.op_ids() {
            noted.by_type.entry((&model[op].op_type, model[op].variant.as_deref())).or_default().push(op);
            noted.broadcasts.extend(shapes[op].broadcast.as_deref().map(|fact| (op, fact)));
            noted.axes.extend(shapes[op].axes.as_deref().map(|fact| (op, fact)));
            noted.conflicts.extend(shapes[op].conflict.as_deref().map(|conflict| (op, conflict)));
            let problems = shapes.plan(model, op).into_iter().flat_map(|plan| &plan.problems);
            noted.problems.extend(problems.map(|problem| (Some(op), problem)));
        }
        noted
    }
}

impl<'a> Context<'a> {
    /// `open_shapes` gives the inference with the entered sizes as symbols. It is called only to explain a clash.
    pub fn new(
        model: &'a Model,
        shapes: &'a Inference,
        sizes: &'a InputSizes,
        target: Target,
        open_shapes: impl FnOnce() -> Inference + 'a,
    ) -> Self {
        let (constraints, traces) = Default::default();
        let noted = Noted::new(model, shapes);
        Self {
            model,
            shapes,
            sizes,
            target,
            noted,
            open_shapes: LazyCell::new(Box::new(open_shapes)),
            constraints,
            traces,
        }
    }

    pub fn steps(&self, op: OpId) -> &'a [Semantics] {
        self.shapes.steps(self.model, op)
    }

    pub fn shape(&self, tensor: TensorId) -> Option<&'a Shape> {
        self.shapes[tensor].shape.as_ref()
    }

    pub fn broadcasts(&self) -> impl Iterator<Item = (OpId, &'a BroadcastFact)> {
        self.noted.broadcasts.iter().copied()
    }

    pub fn axes(&self) -> impl Iterator<Item = (OpId, &'a AxesFact)> {
        self.noted.axes.iter().copied()
    }

    /// In order. `has_type` is asked about one op of each type and variant.
    pub(super) fn ops_by_type(&self, has_type: impl Fn(&Op) -> bool) -> Vec<OpId> {
        let lists = self.noted.by_type.values().filter(|ops| has_type(&self.model[ops[0]]));
        lists.flatten().copied().sorted().collect()
    }

    /// Whether part of the file could not be read.
    pub fn is_damaged(&self) -> bool {
        self.model
            .problems
            .iter()
            .any(|problem| problem.kind == ProblemKind::DamagedFile && problem.severity == Severity::Error)
    }

    /// A tensor's name in quotes.
    pub fn quoted(&self, tensor: TensorId) -> String {
        format!("\"{}\"", self.model[tensor].name)
    }

    /// An op's type and name: `Conv "stem/Conv"`.
    pub fn named(&self, op: OpId) -> String {
        format!("{} \"{}\"", self.model[op].title(), self.model.op_label(op))
    }

    /// A finding whose message is the op's type, then `predicate`, then what the target is known to do about it.
    pub fn finding(
        &self,
        rule: &'static Rule,
        severity: Severity,
        op: OpId,
        predicate: &str,
        help: impl Into<String>,
    ) -> Finding {
        let outcome = self.target.outcome(rule.name, &self.model[op].op_type);
        let consequence = outcome.map_or(String::new(), |outcome| format!(" {}", outcome.text()));
        let severity = outcome.map_or(severity, |outcome| severity.min(outcome.effect.severity()));
        Finding::new(rule, severity, op, format!("{} {predicate}.{consequence}", self.model[op].title()), help)
    }

    /// The problems of this kind that the reader met, as findings of `rule`.
    pub fn problems(&self, rule: &'static Rule, kind: ProblemKind) -> Vec<Finding> {
        let of_kind = self.noted.problems.iter().copied().filter(|(_, problem)| problem.kind == kind);
        of_kind.map(|(op, problem)| Finding::new(rule, problem.severity, op, &problem.message, &problem.help)).collect()
    }

    /// An error for each op with this kind of conflict. `describe` gives its predicate and its help.
    pub(super) fn conflicts(
        &self,
        rule: &'static Rule,
        clash: Clash,
        describe: impl Fn(OpId, &Conflict) -> (String, Remedy),
    ) -> Vec<Finding> {
        let conflicts = self.noted.conflicts.iter().copied();
        let finding = |(op, conflict): (OpId, &Conflict)| {
            let (mut finding, is_about_sizes) = if conflict.is_peculiar {
                let message = format!("{} cannot run: {}.", self.model[op].title(), conflict.detail);
                (Finding::new(rule, Severity::Error, op, message, peculiar_help(self, conflict)), true)
            } else {
                let (predicate, remedy) = describe(op, conflict);
                let is_about_sizes = matches!(remedy, Remedy::OrResize(_));
                let (Remedy::Rewire(help) | Remedy::OrResize(help)) = remedy;
                (self.finding(rule, Severity::Error, op, &predicate, help), is_about_sizes)
            };
            let sides: Vec<_> = conflict.sides.iter().map(|side| (side.tensor, &side.axis)).collect();
            if self.trace(&mut finding, &sides)
                && is_about_sizes
                && let Some(advice) = self.constraints().advice_for(op)
            {
                finding.help = format!("{} {advice}", finding.help);
            }
            finding
        };
        conflicts.filter(|(_, conflict)| conflict.clash == clash).map(finding).collect()
    }

    /// Adds where each size was decided. False once too many findings have asked.
    pub(super) fn trace(&self, finding: &mut Finding, sides: &[(Option<TensorId>, &Axis)]) -> bool {
        if self.traces.replace(self.traces.get() + 1) >= MAX_TRACES {
            return false;
        }
        finding.causes = cause::sentences(self, &sides.iter().map(|(_, axis)| *axis).collect_vec());
        let paths = sides.iter().filter_map(|&(tensor, axis)| Some(cause::path(self, tensor?, axis)));
        finding.path = paths.flatten().unique().collect();
        true
    }

    /// What the model's ops require of the sizes that were entered, or that a conflict goes back to.
    fn constraints(&self) -> &Constraints {
        self.constraints.get_or_init(|| Constraints::new(self.model, &self.open_shapes, self.shapes))
    }
}

/// `axis 2 (height)`, or `axes 2 (height) and 3 (width)`.
pub fn name_axes(shape: &Shape, positions: &[usize]) -> String {
    let name = |&position: &usize| match shape.get(position).and_then(|axis| axis.role) {
        Some(role) => format!("{position} ({})", role.name()),
        None => position.to_string(),
    };
    format!("{} {}", if positions.len() == 1 { "axis" } else { "axes" }, and_list(positions.iter().map(name).collect()))
}

/// `a`, `a and b`, or `a, b and c`.
pub fn and_list(mut items: Vec<String>) -> String {
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
