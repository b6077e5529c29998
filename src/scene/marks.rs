//! What is picked out on a scene. Marks name ops and tensors; lights are the boxes and lines that those come to.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cast::Subject;
use super::face::Face;
use super::index::SpatialIndex;
use super::{Item, Scene};
use crate::layout::Point;
use crate::model::{OpId, Severity};
use crate::shapes::Strength;

/// How an op differs from the model that it is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Changed,
}

/// Cheap to clone and to compare, so it can be made anew each frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    pub selected: Option<Item>,
    /// Further selected ops.
    pub picked: Arc<[OpId]>,
    /// Search results.
    pub matches: Arc<[Item]>,
    /// The inputs and ops through which a finding's cause reaches it. The edges between them light up.
    pub path: Arc<[Item]>,
    /// Pick out the ops that broadcast, and dim the rest.
    pub broadcasts: bool,
    /// Pick out the ops that work along axes, and dim the rest.
    pub reductions: bool,
    /// A cost for each op of the model, to colour the boxes by. Empty for none.
    pub heat: Arc<[u64]>,
    pub changes: Arc<[(OpId, Change)]>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeLight {
    pub selected: bool,
    pub matched: bool,
    pub dimmed: bool,
    pub change: Option<Change>,
    /// From 0 to 1.
    pub heat: Option<f32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum EdgeLight {
    #[default]
    None,
    OnPath,
    Incoming,
    Outgoing,
}

/// What marks a box at a size that does not shrink with the picture. Later kinds are drawn over earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Beacon {
    Reduce,
    Broadcast,
    Change(Change),
    Match,
    Selected,
    Finding(Severity),
}

/// Marks, worked out for one scene.
pub struct Lights {
    pub(super) marks: Marks,
    pub(super) nodes: Vec<NodeLight>,
    pub(super) segments: Vec<EdgeLight>,
    pub(super) labels: Vec<EdgeLight>,
    pub(super) matched_edges: FxHashSet<u32>,
    pub(super) matched_frames: FxHashSet<u32>,
    pub(super) beacons: Vec<(Beacon, SpatialIndex)>,
}

impl Lights {
    pub fn new(scene: &Scene, marks: &Marks) -> Self {
        let mut lights = Self {
            marks: marks.clone(),
            nodes: vec![NodeLight::default(); scene.faces.len()],
            segments: vec![EdgeLight::None; scene.layout().segments.len()],
            labels: vec![EdgeLight::None; scene.labels.len()],
            matched_edges: FxHashSet::default(),
            matched_frames: FxHashSet::default(),
            beacons: Vec::new(),
        };
        lights.light_nodes(scene, marks);
        lights.light_heat(scene, &marks.heat);
        lights.light_path(scene, &marks.path);
        if let Some(item) = marks.selected {
            lights.light_selection(scene, item);
        }
        lights.place_beacons(scene);
        lights
    }

    pub fn marks(&self) -> &Marks {
        &self.marks
    }

    fn node(&mut self, scene: &Scene, item: Item) -> Option<&mut NodeLight> {
        self.nodes.get_mut(scene.node_of(item)? as usize)
    }

    fn light_nodes(&mut self, scene: &Scene, marks: &Marks) {
        for &op in marks.picked.iter() {
            self.node(scene, Item::Op(op)).into_iter().for_each(|light| light.selected = true);
        }
        for &item in marks.matches.iter() {
            self.node(scene, item).into_iter().for_each(|light| light.matched = true);
            self.matched_frames.extend(scene.frame_of(item));
            if let Item::Tensor(tensor) = item {
                self.matched_edges.extend(scene.edge_of(tensor));
            }
        }
        for &(op, change) in marks.changes.iter() {
            let Some(node) = scene.node_of(Item::Op(op)).map(|node| node as usize) else { continue };
            let is_itself = scene.cast.nodes[node].subject == Subject::Op(op);
            let light = &mut self.nodes[node];
            light.change = if is_itself { Some(change) } else { light.change.or(Some(Change::Changed)) };
        }
        if marks.broadcasts || marks.reductions {
            for (light, Face { badges, .. }) in self.nodes.iter_mut().zip(&scene.faces) {
                let is_picked_out =
                    (marks.broadcasts && badges.broadcasts > 0) || (marks.reductions && badges.reductions > 0);
                light.dimmed = !is_picked_out && !light.matched && badges.grave().is_none();
            }
        }
    }

    fn light_heat(&mut self, scene: &Scene, heat: &[u64]) {
        if heat.is_empty() {
            return;
        }
        let mut totals = vec![0.0; self.nodes.len()];
        for (op, &cost) in scene.model().op_ids().zip(heat) {
            if let Some(node) = scene.node_of(Item::Op(op)) {
                totals[node as usize] += cost as f64;
            }
        }
        let hottest = totals.iter().copied().fold(1.0, f64::max);
        // Costs span orders of magnitude; on a linear scale all but one box would look cold.
        self.nodes.iter_mut().zip(totals).for_each(|(light, total)| light.heat = Some((total / hottest).sqrt() as f32));
    }

    fn light_path(&mut self, scene: &Scene, path: &[Item]) {
        let nodes: FxHashSet<u32> = path.iter().filter_map(|&item| scene.node_of(item)).collect();
        let mut edges = FxHashSet::default();
        for &node in &nodes {
            self.nodes[node as usize].dimmed = false;
            edges.extend(&scene.leaving[node]);
        }
        for edge in edges {
            self.light_edge(scene, edge, EdgeLight::OnPath, |target| nodes.contains(&target));
        }
    }

    fn light_selection(&mut self, scene: &Scene, item: Item) {
        if let Some(frame) = scene.frame_of(item) {
            let rect = scene.layout().groups[frame as usize].rect;
            let is_inside = |node: u32| rect.encloses(scene.layout().nodes[node as usize]);
            for (index, edge) in (0..).zip(&scene.cast.edges) {
                let from_inside = is_inside(edge.source);
                let light = if from_inside { EdgeLight::Outgoing } else { EdgeLight::Incoming };
                self.light_edge(scene, index, light, |target| is_inside(target) != from_inside);
            }
            return;
        }
        let Some(node) = scene.node_of(item) else { return };
        if let Item::Tensor(tensor) = item {
            if let Some(edge) = scene.edge_of(tensor) {
                self.light_whole_edge(scene, edge);
            }
            let is_its_box = scene.cast.node_of_tensor.contains_key(&tensor) || scene.edge_of(tensor).is_none();
            self.nodes[node as usize].selected |= is_its_box;
            return;
        }
        self.nodes[node as usize].selected = true;
        self.nodes[node as usize].dimmed = false;
        for &edge in &scene.entering[node] {
            self.light_edge(scene, edge, EdgeLight::Incoming, |target| target == node);
        }
        scene.leaving[node].iter().for_each(|&edge| self.light_whole_edge(scene, edge));
    }

    fn light_whole_edge(&mut self, scene: &Scene, edge: u32) {
        self.labels[edge as usize] = EdgeLight::Outgoing;
        scene.geometry.segments_of[edge]
            .iter()
            .for_each(|&segment| self.segments[segment as usize] = EdgeLight::Outgoing);
    }

    /// Lights an edge from its source to some of its targets, but not the branches to the others.
    fn light_edge(&mut self, scene: &Scene, edge: u32, light: EdgeLight, is_wanted: impl Fn(u32) -> bool) {
        if !scene.cast.edges[edge as usize].targets.iter().any(|&target| is_wanted(target)) {
            return;
        }
        self.labels[edge as usize] = light;
        let (ids, segments) = (&scene.geometry.segments_of[edge], &scene.layout().segments);
        let key = |point: Point| (point.x as i64, point.y as i64);
        let ending_at: FxHashMap<_, u32> = ids.iter().map(|&id| (key(segments[id as usize].to), id)).collect();
        for &arrow in ids.iter().filter(|&&id| segments[id as usize].target.is_some_and(&is_wanted)) {
            for id in std::iter::successors(Some(arrow), |&id| ending_at.get(&key(segments[id as usize].from)).copied())
            {
                if std::mem::replace(&mut self.segments[id as usize], light) == light {
                    break;
                }
            }
        }
    }

    fn place_beacons(&mut self, scene: &Scene) {
        let mut kinds = vec![Beacon::Reduce, Beacon::Broadcast];
        kinds.extend([Change::Changed, Change::Added, Change::Removed].map(Beacon::Change));
        kinds.extend([Beacon::Match, Beacon::Selected]);
        kinds.extend([Severity::Note, Severity::Warning, Severity::Error].map(Beacon::Finding));
        let mut members = vec![Vec::new(); kinds.len()];
        for (node, (light, Face { badges, .. })) in (0..).zip(self.nodes.iter().zip(&scene.faces)) {
            let broadcasts =
                badges.strength >= Some(if self.marks.broadcasts { Strength::Quiet } else { Strength::Strong });
            let has = |kind: Beacon| match kind {
                Beacon::Reduce => self.marks.reductions && badges.reductions > 0,
                Beacon::Broadcast => broadcasts && !light.dimmed,
                Beacon::Change(change) => light.change == Some(change),
                Beacon::Match => light.matched,
                Beacon::Selected => light.selected,
                Beacon::Finding(severity) => badges.severity == Some(severity),
            };
            kinds.iter().zip(&mut members).filter(|(kind, _)| has(**kind)).for_each(|(_, nodes)| nodes.push(node));
        }
        let index = |nodes: Vec<u32>| {
            SpatialIndex::new(nodes.into_iter(), |node| scene.layout().nodes[node as usize], scene.view.direction)
        };
        self.beacons = kinds.into_iter().zip(members.into_iter().map(index)).collect();
    }
}
