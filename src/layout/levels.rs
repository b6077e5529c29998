//! Cuts a nested diagram into one flat graph per group, joined by ports on the group borders.

use super::Diagram;

/// Something that takes a place in a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    Node(u32),
    Group(u32),
    /// Where a net comes in through the border.
    Entry {
        net: u32,
    },
    /// Where a net leaves through the border. A result ends at a node that leads nowhere.
    Exit {
        is_result: bool,
    },
    Stub {
        net: u32,
        resumes: bool,
    },
    /// Where a trunk passes a row.
    Bend,
}

impl Part {
    /// Whether this is only a point on an edge.
    pub fn is_point(self) -> bool {
        matches!(self, Part::Entry { .. } | Part::Exit { .. } | Part::Bend)
    }
}

/// One end of a wire.
#[derive(Clone, Copy, Debug)]
pub(super) struct End {
    pub part: u32,
    /// If the part is a group: the entry or exit among that group's own parts.
    pub port: u32,
}

impl End {
    pub fn at(part: u32) -> Self {
        Self { part, port: 0 }
    }
}

/// The stretch of a net that lies in one level.
#[derive(Debug)]
pub(super) struct Wire {
    pub net: u32,
    pub source: End,
    pub targets: Vec<End>,
}

/// The direct contents of the diagram (level 0) or of one group.
#[derive(Debug, Default)]
pub(super) struct Level {
    pub parts: Vec<Part>,
    pub wires: Vec<Wire>,
    parent: usize,
    pub depth: usize,
    /// This level's index among its parent's parts.
    place: u32,
}

impl Level {
    pub fn of(group: Option<u32>) -> usize {
        group.map_or(0, |group| group as usize + 1)
    }

    pub fn add(&mut self, part: Part) -> u32 {
        self.parts.push(part);
        self.parts.len() as u32 - 1
    }

    fn start_wire(&mut self, net: u32, source: End) {
        self.wires.push(Wire { net, source, targets: Vec::new() });
    }

    fn extend_wire(&mut self, target: End) {
        if let Some(wire) = self.wires.last_mut() {
            wire.targets.push(target);
        }
    }

    fn carries(&self, net: u32) -> bool {
        self.wires.last().is_some_and(|wire| wire.net == net)
    }
}

pub(super) fn split(diagram: &Diagram) -> Vec<Level> {
    let mut levels = vec![Level::default()];
    for (index, group) in (0..).zip(&diagram.groups) {
        let parent = Level::of(group.parent);
        let place = levels[parent].add(Part::Group(index));
        levels.push(Level { parent, depth: levels[parent].depth + 1, place, ..Level::default() });
    }
    let homes: Vec<(usize, End)> = (0..)
        .zip(&diagram.nodes)
        .map(|(index, node)| (Level::of(node.group), End::at(levels[Level::of(node.group)].add(Part::Node(index)))))
        .collect();

    let mut leads_on = vec![false; diagram.nodes.len()];
    diagram.nets.iter().for_each(|net| leads_on[net.source as usize] = true);

    let mut to_enter = Vec::new();
    for (index, net) in (0..).zip(&diagram.nets) {
        // `outermost` is the highest level round the source that the net has climbed out to so far.
        let (mut outermost, source) = homes[net.source as usize];
        levels[outermost].start_wire(index, source);
        let is_result = net.targets.last().is_some_and(|&target| !leads_on[target as usize]);
        for &target in &net.targets {
            let (home, end) = homes[target as usize];
            let mut level = home;
            while !levels[level].carries(index) {
                if levels[level].depth > levels[outermost].depth {
                    to_enter.push(level);
                    level = levels[level].parent;
                } else {
                    let inner = &mut levels[outermost];
                    let port = inner.add(Part::Exit { is_result });
                    inner.extend_wire(End::at(port));
                    let source = End { part: inner.place, port };
                    outermost = inner.parent;
                    levels[outermost].start_wire(index, source);
                }
            }
            while let Some(level) = to_enter.pop() {
                let inner = &mut levels[level];
                let port = inner.add(Part::Entry { net: index });
                inner.start_wire(index, End::at(port));
                let (parent, part) = (inner.parent, inner.place);
                levels[parent].extend_wire(End { part, port });
            }
            levels[home].extend_wire(end);
        }
    }
    levels
}
