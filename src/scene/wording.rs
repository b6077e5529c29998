//! Writes the faces of boxes and the labels of edges.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cast::{self, Cast, Edge, Subject};
use super::face::{Action, Badges, Face, Field, Kind, Tone};
use super::notation::{shape_text, values_text};
use super::presence::Presence;
use super::{Counts, GroupId, Outline, Text, View, operands, wiring};
use crate::analysis::Analysis;
use crate::model::{Category, DType, GraphId, Model, OpId, Severity, TensorId};
use crate::report::counted;
use crate::shapes::{Dependence, Inference};

pub(super) const LAYER_WEIGHT: u32 = 10;
const MOST_FINDINGS: usize = 3;
const MOST_SUBGRAPHS: usize = 8;

/// Whether a tensor depends on the values of the inputs.
pub(super) fn is_data(analysis: &Analysis, tensor: TensorId) -> bool {
    analysis.shapes[tensor].dependence == Dependence::Values
}

/// How much an op matters to the structure of a model. Layers count most, and what does not touch the data nothing.
pub(super) fn weight(analysis: &Analysis, op: OpId) -> u32 {
    let is_on_data = analysis.model[op].output_tensors().any(|tensor| is_data(analysis, tensor));
    match analysis.category(op) {
        _ if !is_on_data => 0,
        _ if wiring::holds_weights(&analysis.model, op) => LAYER_WEIGHT,
        Category::Layer | Category::Control => LAYER_WEIGHT,
        _ => 1,
    }
}

pub(super) struct Writer<'a> {
    pub model: &'a Model,
    pub shapes: &'a Inference,
    pub cast: &'a Cast,
    pub view: &'a View,
    outline: &'a Outline,
    analysis: &'a Analysis,
    /// By op: the highlights inside the graphs that it runs.
    nested: FxHashMap<OpId, Badges>,
}

impl<'a> Writer<'a> {
    pub fn new(analysis: &'a Analysis, outline: &'a Outline, cast: &'a Cast, view: &'a View) -> Self {
        let (model, shapes) = (&*analysis.model, &analysis.shapes);
        let mut writer = Self { model, shapes, cast, view, outline, analysis, nested: FxHashMap::default() };
        for graph in model.graph_ids().filter(|&graph| model[graph].owner.is_some()) {
            let mut badges = Badges::default();
            model[graph].ops.iter().for_each(|&op| badges.add(writer.own_badges(op)));
            wiring::owners(model, graph).for_each(|owner| writer.nested.entry(owner).or_default().add(badges));
        }
        writer
    }

    fn own_badges(&self, op: OpId) -> Badges {
        let facts = &self.shapes[op];
        let strength = facts.stretching().map(|fact| fact.strength());
        let severity = self.analysis.findings_at(op).next().map(|finding| finding.severity);
        Badges { broadcasts: strength.is_some().into(), strength, reductions: facts.axes.is_some().into(), severity }
    }

    fn badges(&self, op: OpId) -> Badges {
        let mut badges = self.own_badges(op);
        badges.add(self.nested.get(&op).copied().unwrap_or_default());
        badges
    }

    pub fn counts(&self) -> Counts {
        let mut badges = Badges::default();
        self.model[self.view.graph].ops.iter().for_each(|&op| badges.add(self.badges(op)));
        Counts { broadcasts: badges.broadcasts as usize, reductions: badges.reductions as usize }
    }

    /// `entering` and `leaving` are the box's edges.
    pub fn face(&self, subject: &Subject, entering: &[u32], leaving: &[u32]) -> Face {
        match subject {
            Subject::Op(op) => self.op(*op),
            Subject::Group(group) => self.folded_group(*group, entering, leaving),
            Subject::Sources(tensors) => self.terminal(tensors, "input"),
            Subject::Outputs(tensors) => self.terminal(tensors, "output"),
        }
    }

    fn op(&self, id: OpId) -> Face {
        let op = &self.model[id];
        let category = self.shapes.category(self.model, id);
        let mut fields = operands::fields(self, id, category);
        fields.extend(op.subgraphs.iter().take(MOST_SUBGRAPHS).map(|(role, graph)| self.subgraph(role, *graph)));
        let findings = self.analysis.findings_at(id).map(|finding| (finding.severity, finding.rule.name));
        let findings = findings.sorted().dedup().take(MOST_FINDINGS);
        fields.extend(findings.map(|(severity, rule)| Field::new("", rule).with_tone(Tone::Finding(severity))));
        let is_named = matches!(category, Category::Layer | Category::Data) && self.outline.is_module(id);
        let caption = self.model.scope(id).rsplit('/').next().filter(|name| is_named && name.len() <= 18);
        let face = Face::new(
            Kind::Op(category),
            Text::new(op.title()),
            Text::new(caption.unwrap_or_default()),
            fields,
            self.badges(id),
        );
        Face { weight: weight(self.analysis, id), ..face }
    }

    fn subgraph(&self, role: &str, graph: GraphId) -> Field {
        Field::new(role, counted(self.model[graph].ops.len(), "op")).with_action(Action::Enter(graph))
    }

    /// The title of an open group, as a face with no body.
    pub fn frame(&self, id: GroupId) -> Face {
        let caption = self.repetition(id).unwrap_or_default();
        Face::new(Kind::Group, Text::new(&self.outline[id].name), Text::new(caption), Vec::new(), Badges::default())
    }

    fn repetition(&self, id: GroupId) -> Option<String> {
        let group = &self.outline[id];
        Some(format!("{} more, {} structure", group.repeats?, if group.uniform { "same" } else { "similar" }))
    }

    fn folded_group(&self, id: GroupId, entering: &[u32], leaving: &[u32]) -> Face {
        let ops = self.outline.ops(id);
        let mut badges = Badges::default();
        let mut kinds: FxHashMap<&str, (Category, usize)> = FxHashMap::default();
        for &op in ops.iter().filter(|op| self.cast.presence[op.index()] != Presence::Absent) {
            badges.add(self.badges(op));
            if self.cast.presence[op.index()] == Presence::Drawn {
                kinds.entry(self.model[op].title()).or_insert_with(|| (self.shapes.category(self.model, op), 0)).1 += 1;
            }
        }
        let by_weight =
            kinds.into_iter().sorted_by_key(|&(title, (category, count))| (category, std::cmp::Reverse(count), title));
        let summary = by_weight.take(2).map(|(title, (_, count))| format!("{count} {title}")).join(", ");

        let mut fields = vec![self.repetition(id).map_or_else(|| Field::new(summary, ""), |note| Field::new("", note))];
        let [input, output] = [entering, leaving].map(|edges| {
            let edges = edges.iter().map(|&edge| &self.cast.edges[edge as usize]);
            let main = edges.clone().max_by_key(|edge| cast::prominence(self.analysis, edge.tensor))?;
            Some(self.shape_and_others(main.tensor, edges.map(|edge| edge.count).sum()))
        });
        let ports = if input == output { [("in, out", input), ("", None)] } else { [("in", input), ("out", output)] };
        fields.extend(ports.into_iter().filter_map(|(name, shape)| Some(Field::new(name, shape?))));
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let findings = ops.iter().flat_map(|&op| self.analysis.findings_at(op));
            let count = findings.filter(|finding| finding.severity == severity).count();
            if count > 0 {
                fields.push(Field::new("", counted(count, severity.name())).with_tone(Tone::Finding(severity)));
            }
        }
        let group = &self.outline[id];
        let kind = if group.repeats.is_some() { Kind::Stack } else { Kind::Group };
        let face = Face::new(kind, Text::new(&group.name), Text::new(counted(ops.len(), "op")), fields, badges);
        Face { weight: ops.iter().map(|&op| weight(self.analysis, op)).sum(), ..face }
    }

    /// `1×64×8×8  +2` for three tensors.
    fn shape_and_others(&self, main: TensorId, count: u32) -> String {
        let shape = shape_text(&self.shapes[main]);
        if count > 1 { format!("{shape}  +{}", count - 1) } else { shape }
    }

    fn terminal(&self, tensors: &[TensorId], noun: &str) -> Face {
        let name = |tensor: TensorId| self.model[tensor].name.as_str();
        if let [first, .., last] = *tensors {
            let row = |gap, tensor| Field::new(gap, name(tensor)).with_action(Action::Select(tensor));
            let fields = vec![row("", first), row(if tensors.len() > 2 { "…" } else { "" }, last)];
            return Face::new(
                Kind::Terminal,
                Text::new(counted(tensors.len(), noun)),
                Text::default(),
                fields,
                Badges::default(),
            );
        }
        let tensor = &self.model[tensors[0]];
        let (kind, caption) = match () {
            _ if noun == "output" || (tensor.is_input && tensor.graph == self.view.graph) => (Kind::Terminal, ""),
            _ if self.model.is_dangling(tensors[0]) => (Kind::Missing, "missing"),
            _ if tensor.constant.is_some() => (Kind::Outside, "constant"),
            _ if tensor.graph != self.view.graph => (Kind::Outside, "outer"),
            _ => (Kind::Outside, ""),
        };
        let face = Face::new(kind, Text::new(&tensor.name), Text::new(caption), Vec::new(), Badges::default());
        // The first input is nearly always the data, and the others its masks and states.
        let is_first = self.model[self.view.graph].inputs.first() == tensors.first();
        Face { weight: if is_first { LAYER_WEIGHT } else { 1 }, ..face }
    }

    /// The shape, and the element type where that is news: at an input, or where it changes.
    pub fn label(&self, edge: &Edge) -> Text {
        if edge.count > 1 {
            return Text::new(self.shape_and_others(edge.tensor, edge.count));
        }
        let info = &self.shapes[edge.tensor];
        let usual = match self.cast.nodes[edge.source as usize].subject {
            Subject::Op(op) => self.model[op].input_tensors().next().and_then(|input| self.shapes[input].dtype),
            _ => None,
        };
        let values = values_text(info, true);
        let text = values.map_or_else(|| shape_text(info), |values| format!("= {values}"));
        match info.dtype.filter(|&dtype| dtype != usual.unwrap_or(DType::Float32)) {
            Some(dtype) => Text::new(format!("{text}  {}", dtype.name())),
            None => Text::new(text),
        }
    }
}
