//! Writes the faces of boxes and the labels of edges.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cast::{Cast, Edge, Subject};
use super::face::{Action, Badges, Face, Field, Kind, Tone};
use super::presence::Presence;
use super::{Counts, GroupId, Outline, Text, View, operands, wiring};
use crate::analysis::Analysis;
use crate::model::{Category, DType, GraphId, Model, OpId, Severity, TensorId};
use crate::report::counted;
use crate::shapes::{Dim, Inference, Info};

/// Sizes with long formulas are left out of a shape until it is about this short. The inspector has them in full.
const LONGEST_SHAPE: usize = 46;
const MOST_FINDINGS: usize = 3;
const MOST_SUBGRAPHS: usize = 8;

/// `batch×seq×384`.
pub(super) fn shape_text(info: &Info) -> String {
    let Some(shape) = &info.shape else { return if info.sequence.is_some() { "sequence" } else { "?" }.to_owned() };
    if shape.is_empty() {
        return "scalar".to_owned();
    }
    let is_plain = |size: &Dim| size.int().is_some() || size.as_symbol().is_some() || size.is_unknown();
    if shape.sizes().all(is_plain) {
        return shape.sizes().join("×");
    }
    let formula =
        |size: &Dim| if is_plain(size) { size.to_string() } else { bracketed(size.to_string().replace(' ', "")) };
    shortened(shape.sizes().map(formula).collect(), "×")
}

/// A sum or product needs brackets among the sizes of a shape; a quotient or a call reads well without.
fn bracketed(formula: String) -> String {
    let mut depth = 0;
    let is_open = formula.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && matches!(c, '+' | '-' | '*')
    });
    if is_open { format!("({formula})") } else { formula }
}

pub(super) fn shortened(mut parts: Vec<String>, separator: &str) -> String {
    while parts.iter().map(|part| part.chars().count() + 1).sum::<usize>() > LONGEST_SHAPE {
        let Some(longest) = parts.iter_mut().filter(|part| part.len() > 12).max_by_key(|part| part.len()) else {
            break;
        };
        *longest = "…".to_owned();
    }
    parts.join(separator)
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
        let caption = if category == Category::Layer { self.module_name(id) } else { "" };
        Face::new(Kind::Op(category), Text::new(op.title()), Text::new(caption), fields, self.badges(id))
    }

    /// The name of the module that an op makes up by itself, such as `q_proj`.
    fn module_name(&self, op: OpId) -> &str {
        let name = self.model.scope(op).rsplit('/').next().unwrap_or_default();
        let frame = self.outline.group_of(op).and_then(|group| self.cast.frame_of_group[group.index()]);
        let group = frame.map(|frame| &self.outline[self.cast.frames[frame as usize].group]);
        let is_frame_name =
            group.is_some_and(|group| group.path.rsplit('/').next().is_some_and(|last| last.starts_with(name)));
        if is_frame_name || name.len() > 18 { "" } else { name }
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
        for (name, edges) in [("in", entering), ("out", leaving)] {
            let edges = edges.iter().map(|&edge| &self.cast.edges[edge as usize]);
            // The main tensor is the one that was computed last, as masks and tables are computed early.
            let lateness = |edge: &&Edge| self.model[edge.tensor].producer.filter(|_| edge.count == 1);
            let Some(main) = edges.clone().max_by_key(lateness) else { continue };
            let others = edges.map(|edge| edge.count).sum::<u32>() - 1;
            let more = if others > 0 { format!("  +{others}") } else { String::new() };
            fields.push(Field::new(name, shape_text(&self.shapes[main.tensor]) + &more));
        }
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let findings = ops.iter().flat_map(|&op| self.analysis.findings_at(op));
            let count = findings.filter(|finding| finding.severity == severity).count();
            if count > 0 {
                fields.push(Field::new("", counted(count, severity.name())).with_tone(Tone::Finding(severity)));
            }
        }
        let group = &self.outline[id];
        let kind = if group.repeats.is_some() { Kind::Stack } else { Kind::Group };
        Face::new(kind, Text::new(&group.name), Text::new(counted(ops.len(), "op")), fields, badges)
    }

    fn terminal(&self, tensors: &[TensorId], noun: &str) -> Face {
        let name = |tensor: TensorId| self.model[tensor].name.as_str();
        if let [first, second, .., last] = *tensors {
            let row = |tensor| Field::new("", name(tensor)).with_action(Action::Select(tensor));
            let fields = vec![row(first), row(second), Field::new("…", name(last)).with_action(Action::Select(last))];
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
        Face::new(kind, Text::new(&tensor.name), Text::new(caption), Vec::new(), Badges::default())
    }

    /// The shape, and the element type where that is news: at an input, or where it changes.
    pub fn label(&self, edge: &Edge) -> Text {
        if edge.count > 1 {
            return Text::new(counted(edge.count as usize, "tensor"));
        }
        let info = &self.shapes[edge.tensor];
        let usual = match self.cast.nodes[edge.source as usize].subject {
            Subject::Op(op) => self.model[op].input_tensors().next().and_then(|input| self.shapes[input].dtype),
            _ => None,
        };
        let values = info.values.as_ref().and_then(|_| operands::values_text(info, true));
        let text = values.map_or_else(|| shape_text(info), |values| format!("= {values}"));
        match info.dtype.filter(|&dtype| dtype != usual.unwrap_or(DType::Float32)) {
            Some(dtype) => Text::new(format!("{text}  {}", dtype.name())),
            None => Text::new(text),
        }
    }
}
