//! What every layout promises, on random diagrams and on extreme ones.

use std::collections::HashMap;

use opscope::layout::{Diagram, Direction, Group, Layout, Net, Node, Point, Rect, Size, layout};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn lay_out(diagram: &Diagram) -> Layout {
    layout(diagram, &|_| Size::new(50.0, 16.0))
}

fn diagram(count: u32, edges: impl IntoIterator<Item = (u32, Vec<u32>)>) -> Diagram {
    Diagram {
        nodes: (0..count).map(|_| Node { size: Size::new(60.0, 24.0), group: None, weight: 1 }).collect(),
        nets: edges
            .into_iter()
            .map(|(source, targets)| Net { source, targets, label: Size::new(70.0, 12.0) })
            .collect(),
        ..Diagram::default()
    }
}

prop_compose! {
    /// Mostly short forward edges, as in a model, with some that go anywhere and so make cycles.
    fn any_diagram()(count in 1u32..40, groups in 0u32..7)(
        nodes in prop::collection::vec((20.0..160.0, 16.0..90.0, 0..=groups), count as usize),
        groups in prop::collection::vec((20.0..200.0, any::<u32>()), groups as usize),
        nets in prop::collection::vec(
            (0..count, prop::collection::vec(prop_oneof![8 => 1u32..5, 1 => 0..count], 0..4), 0.0..120.0),
            0..60,
        ),
        sideways in any::<bool>(),
    ) -> Diagram {
        let count = nodes.len() as u32;
        let node = |(width, height, group): (f64, f64, u32)| Node { size: Size::new(width, height), group: group.checked_sub(1), weight: width as u32 % 5 };
        let group = |(index, (width, parent)): (u32, (f64, u32))| {
            Group { title: Size::new(width, 16.0), parent: (parent % (index + 1)).checked_sub(1) }
        };
        let net = |(source, steps, width): (u32, Vec<u32>, f64)| {
            Net { source, targets: steps.iter().map(|step| (source + step) % count).collect(), label: Size::new(width, 12.0) }
        };
        Diagram {
            nodes: nodes.into_iter().map(node).collect(),
            groups: (0..).zip(groups).map(group).collect(),
            nets: nets.into_iter().map(net).collect(),
            direction: if sideways { Direction::LeftToRight } else { Direction::TopDown },
        }
    }
}

/// Boxes, labels, stubs and titles overlap neither each other nor any edge.
pub fn assert_clear(placed: &Layout, direction: Direction) {
    let stubs = placed.stubs.iter().map(|stub| stub.rect);
    let titles = placed.groups.iter().map(|group| group.title);
    let all = placed.nodes.iter().chain(&placed.labels).copied().chain(stubs).chain(titles);
    let solids: Vec<Rect> = all.filter(|rect| rect.width() > 1.0).map(|rect| rect.expanded(-0.25)).collect();
    for (index, a) in solids.iter().enumerate() {
        assert!(placed.bounds.encloses(*a), "{a:?} is outside {:?}", placed.bounds);
        assert_eq!(solids[..index].iter().find(|b| a.intersects(**b)), None, "{a:?} overlaps");
    }
    for segment in &placed.segments {
        for solid in solids.iter().filter(|solid| solid.intersects(segment.bounds())) {
            let hits = (0..=200).any(|step| solid.contains(segment.at(f64::from(step) / 200.0, direction)));
            assert!(!hits, "{segment:?} passes through {solid:?}");
        }
    }
}

fn assert_nested(diagram: &Diagram, placed: &Layout) {
    let nodes = diagram.nodes.iter().zip(&placed.nodes).map(|(node, rect)| (node.group, *rect));
    let groups = diagram.groups.iter().zip(&placed.groups).map(|(group, frame)| (group.parent, frame.rect));
    let all: Vec<(Option<u32>, Rect)> = nodes.chain(groups).collect();
    for (index, &(parent, rect)) in all.iter().enumerate() {
        assert!(parent.is_none_or(|parent| placed.groups[parent as usize].rect.encloses(rect)));
        assert!(all[..index].iter().all(|&(other, sibling)| other != parent || !sibling.intersects(rect)));
    }
}

/// Each reader has an arrow, which leads back without a gap to the source or to a stub of the same net.
fn assert_connected(diagram: &Diagram, placed: &Layout) {
    let key = |net: u32, point: Point| (net, point.x as i64, point.y as i64);
    let before: HashMap<_, _> = placed.segments.iter().map(|segment| (key(segment.net, segment.to), segment)).collect();
    let mut reached = vec![Vec::new(); diagram.nets.len()];
    for arrow in &placed.segments {
        let Some(target) = arrow.target else { continue };
        assert!(placed.nodes[target as usize].contains(arrow.to));
        reached[arrow.net as usize].push(target);
        let path = std::iter::successors(Some(arrow), |segment| before.get(&key(segment.net, segment.from)).copied());
        let origin = path.last().unwrap().from;
        let at_stub =
            placed.stubs.iter().any(|stub| stub.resumes && stub.net == arrow.net && stub.rect.contains(origin));
        assert!(at_stub || placed.nodes[diagram.nets[arrow.net as usize].source as usize].contains(origin));
    }
    for (net, mut reached) in diagram.nets.iter().zip(reached) {
        let mut expected = net.targets.clone();
        expected.sort_unstable();
        reached.sort_unstable();
        assert_eq!(reached, expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_diagrams_are_clear_nested_and_connected(diagram in any_diagram()) {
        let placed = lay_out(&diagram);
        assert_clear(&placed, diagram.direction);
        assert_nested(&diagram, &placed);
        assert_connected(&diagram, &placed);
    }
}

/// Blocks of a fork, two branches of unequal length, a join and a skip, all reading node 0 as a mask.
fn residual_blocks(blocks: u32) -> Diagram {
    let mut edges = vec![(0, (0..blocks).map(|block| block * 6 + 5).collect())];
    for at in (0..blocks).map(|block| block * 6 + 1) {
        edges.extend([(at, vec![at + 1, at + 3, at + 5]), (at + 1, vec![at + 2]), (at + 2, vec![at + 4])]);
        edges.extend([(at + 3, vec![at + 4]), (at + 4, vec![at + 5]), (at + 5, vec![at + 6])]);
    }
    diagram(blocks * 6 + 2, edges)
}

#[test]
fn the_trunk_is_straight_and_equal_blocks_look_equal() {
    let placed = lay_out(&residual_blocks(12));
    let block = |index: usize| {
        let boxes = &placed.nodes[index * 6 + 1..][..6];
        boxes.iter().map(|rect| rect.moved(Point::new(0.0, -boxes[0].min.y))).collect::<Vec<_>>()
    };
    assert!([0, 1, 2, 4, 5].iter().all(|&on_trunk| block(1)[on_trunk].center().x == 0.0));
    for index in 2..11 {
        assert_eq!(block(index), block(1), "block {index}");
    }
}

#[test]
fn a_net_with_many_readers_is_one_trunk() {
    let placed = lay_out(&residual_blocks(500));
    assert!(placed.stubs.is_empty());
    assert!(placed.segments.iter().filter(|segment| segment.net == 0).count() <= 3 * 500);
    assert!(placed.bounds.width() < 500.0);
}

#[test]
fn a_very_long_edge_becomes_two_stubs() {
    let chain = diagram(400, (0..399).map(|at| (at, if at == 0 { vec![1, 399] } else { vec![at + 1] })));
    let placed = lay_out(&chain);
    assert_eq!(placed.stubs.iter().map(|stub| (stub.net, stub.resumes)).collect::<Vec<_>>(), [(0, false), (0, true)]);
    assert_clear(&placed, Direction::TopDown);
    assert_connected(&chain, &placed);
}

#[test]
fn overlapping_skips_do_not_widen_the_picture() {
    let count = 3000;
    let placed = lay_out(&diagram(count + 5, (0..count).map(|at| (at, vec![at + 1, at + 5]))));
    assert!(placed.bounds.width() < 1500.0, "{:?}", placed.bounds);
}

#[test]
fn extreme_shapes_need_no_stack_and_few_segments() {
    let count = 20_000;
    let chain = || (1..count).map(|at| (at - 1, vec![at]));
    let mut nested = diagram(count, chain());
    for (index, node) in (0u32..).zip(&mut nested.nodes) {
        nested.groups.push(Group { title: Size::new(30.0, 16.0), parent: index.checked_sub(1) });
        node.group = Some(index);
    }
    let shapes = [
        diagram(count, chain()),
        diagram(count, [(0, (1..count).collect())]),
        diagram(count, (1..count).map(|at| (0, vec![at]))),
        diagram(count, (1..count).map(|at| (at, vec![0]))),
        diagram(count, chain().chain((0..count / 2).map(|at| (at, vec![count - 1 - at])))),
        diagram(count, chain().chain([(count - 1, vec![0])])),
        nested,
    ];
    for shape in shapes {
        let placed = lay_out(&shape);
        let arrows = placed.segments.iter().filter(|segment| segment.target.is_some()).count();
        assert_eq!(arrows, shape.nets.iter().map(|net| net.targets.len()).sum::<usize>());
        assert!(placed.segments.len() < 8 * count as usize);
    }
}
