//! Decides which ops get a box of their own, which become a row in another's, and which are left out.

use rustc_hash::FxHashSet;

use super::wiring::{self, Wiring};
use super::{Focus, Item, Outline, Reach, View};
use crate::analysis::Analysis;
use crate::model::{Category, GraphId, Model, OpId, Semantics, TensorId};
use crate::shapes::Dependence;

/// How many boxes away a neighbour may be.
const NEIGHBOURHOOD: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    /// In another graph, or out of focus.
    Absent,
    /// A constant or arithmetic shown inside its readers, or the marker of an input or output.
    Row,
    /// It only hands its input to several readers, as ncnn's Split does, so the edge simply branches.
    Branch,
    Drawn,
}

/// By op: whether it is shape arithmetic, or only prepares a weight, so that a row can stand for it.
pub(super) fn foldable(analysis: &Analysis, outline: &Outline, graph: GraphId) -> Vec<bool> {
    let (model, shapes) = (&*analysis.model, &analysis.shapes);
    let results: FxHashSet<TensorId> = model[graph].outputs.iter().copied().collect();
    let mut foldable = vec![false; model.ops.len()];
    let dependence = |op: OpId| model[op].output_tensors().map(|tensor| shapes[tensor].dependence).max();
    let is_candidate = |&op: &OpId| {
        let is_used = outline.wiring.fed(model, op).next().is_some();
        let is_result = model[op].output_tensors().any(|tensor| results.contains(&tensor));
        let is_plain = !wiring::is_marker(model, op) && model[op].subgraphs.is_empty();
        dependence(op) < Some(Dependence::Values) && is_used && !is_result && is_plain
    };
    let candidates: Vec<OpId> = outline.graph_ops(graph).iter().copied().filter(is_candidate).collect();
    for &op in &candidates {
        let outputs = || model[op].output_tensors().map(|tensor| &shapes[tensor]);
        let is_row = |tensor: TensorId| {
            model[tensor].constant.is_some() || model[tensor].producer.is_some_and(|from| foldable[from.index()])
        };
        let only_rearranges = || match dependence(op) {
            Some(Dependence::Nothing) => matches!(shapes.category(model, op), Category::Shape | Category::Quantization),
            // Behind a fault nothing is known, and the picture should not change for that.
            _ => outputs().all(|info| info.shape.is_none()) && !shapes.steps(model, op).iter().any(makes_tensor),
        };
        let is_simple = outputs().all(|info| info.values.is_some())
            || wiring::measures(model, op)
            || (model[op].input_tensors().all(is_row) && only_rearranges());
        foldable[op.index()] = is_simple;
    }
    // What is computed only to be measured would be left as a box that leads nowhere.
    for &op in candidates.iter().rev() {
        foldable[op.index()] |= outline.wiring.fed(model, op).all(|reader| foldable[reader.index()]);
    }
    foldable
}

fn only_branches(analysis: &Analysis, id: OpId) -> bool {
    let op = &analysis.model[id];
    matches!(analysis.steps(id), [Semantics::Copies { .. }])
        && op.inputs.len() == 1
        && op.outputs.len() > 1
        && op.input(0).is_some_and(|input| analysis.shapes[input].dependence == Dependence::Values)
        && analysis.findings_at(id).next().is_none()
}

fn makes_tensor(step: &Semantics) -> bool {
    matches!(step, Semantics::Fill { .. } | Semantics::Range { .. } | Semantics::Expand { .. })
}

/// By op, for the graph in view.
pub(super) fn decide(analysis: &Analysis, outline: &Outline, view: &View, foldable: &[bool]) -> Vec<Presence> {
    let (model, wiring) = (&*analysis.model, &outline.wiring);
    let ops = outline.graph_ops(view.graph);
    let mut presence = vec![Presence::Absent; model.ops.len()];
    for &op in ops {
        let is_row = (foldable[op.index()] && !view.show_arithmetic) || wiring::is_marker(model, op);
        presence[op.index()] = match is_row {
            true => Presence::Row,
            false if !view.show_arithmetic && only_branches(analysis, op) => Presence::Branch,
            false => Presence::Drawn,
        };
    }

    // An op with a finding is drawn, with the arithmetic that leads from it to real work.
    let mut draw = |mut pending: Vec<OpId>, onward: &dyn Fn(OpId) -> Vec<OpId>| {
        while let Some(op) = pending.pop() {
            if presence[op.index()] == Presence::Row {
                presence[op.index()] = Presence::Drawn;
                pending.extend(onward(op).into_iter().filter(|next| foldable[next.index()]));
            }
        }
    };
    if !view.spelled_out.is_empty() {
        let is_asked =
            |op: &OpId| model[*op].output_tensors().any(|tensor| view.spelled_out.contains(&model[tensor].name));
        let asked = ops.iter().copied().filter(|op| foldable[op.index()] && is_asked(op)).collect();
        draw(asked, &|op| wiring.feeders(model, op).collect());
    }
    draw(analysis.findings.iter().filter_map(|finding| finding.op).collect(), &|op| wiring.fed(model, op).collect());

    if let Some(focus) = view.focus {
        let kept = reach(model, outline, view.graph, focus, &presence);
        for op in
            ops.iter().filter(|op| !kept[op.index()] && presence[op.index()] == Presence::Drawn).collect::<Vec<_>>()
        {
            presence[op.index()] = Presence::Absent;
        }
    }
    presence
}

/// By op: whether the focus keeps it. Rows lead nowhere, as they have no edges to follow by eye.
fn reach(model: &Model, outline: &Outline, graph: GraphId, focus: Focus, presence: &[Presence]) -> Vec<bool> {
    let wiring: &Wiring = &outline.wiring;
    let mut kept = vec![false; model.ops.len()];
    let (above, below): (Vec<OpId>, Vec<OpId>) = match focus.item {
        Item::Op(op) => (vec![op], vec![op]),
        Item::Group(group) => (outline.ops(group).to_vec(), outline.ops(group).to_vec()),
        Item::Tensor(tensor) => {
            (model[tensor].producer.into_iter().collect(), wiring.readers(model, graph, tensor).collect())
        }
    };
    let steps = if focus.reach == Reach::Neighbours { NEIGHBOURHOOD } else { u32::MAX };
    let mut spread = |mut front: Vec<OpId>, upward: bool| {
        let mut seen: FxHashSet<OpId> = front.iter().copied().collect();
        for _ in 0..steps {
            let mut next = Vec::new();
            for op in front {
                if upward { next.extend(wiring.feeders(model, op)) } else { next.extend(wiring.fed(model, op)) }
            }
            next.retain(|op| matches!(presence[op.index()], Presence::Drawn | Presence::Branch) && seen.insert(*op));
            if next.is_empty() {
                break;
            }
            front = next;
        }
        seen.iter().for_each(|op| kept[op.index()] = true);
    };
    if focus.reach != Reach::Downstream {
        spread(above, true);
    }
    if focus.reach != Reach::Upstream {
        spread(below, false);
    }
    kept
}
