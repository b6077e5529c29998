//! The groups that a graph without name scopes gets from its wiring.

use std::sync::Arc;

use itertools::Itertools;
use opscope::model::*;
use opscope::scene::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::layout::assert_clear;
use crate::models::*;
use crate::scene::build;

fn unscoped(model: Arc<Model>) -> Arc<Model> {
    let mut model = Arc::into_inner(model).unwrap();
    model.ops.iter_mut().for_each(|op| op.name = format!("op{}", op.index));
    Arc::new(model)
}

fn residual(sketch: &mut Sketch, x: TensorId) -> TensorId {
    let first = sketch.conv(x, [4, 4], 1);
    let active = relu(sketch, first);
    let second = sketch.conv(active, [4, 4], 1);
    let sum = sketch.binary("Add", Binary::Add, x, second);
    relu(sketch, sum)
}

/// Each stage halves the size. With `pyramid`, the first stage's result is also read at the very end.
fn resnet(blocks: &[usize], pyramid: bool) -> Arc<Model> {
    let mut sketch = Sketch::new();
    let mut x = sketch.input("x", "1 4 64 64");
    let mut levels = Vec::new();
    for &count in blocks {
        x = sketch.conv(x, [4, 4], 2);
        x = (0..count).fold(x, |x, _| residual(&mut sketch, x));
        levels.push(x);
    }
    if pyramid {
        let pooled = sketch.mean(x, &[2, 3], true);
        sketch.binary("Mul", Binary::Mul, levels[0], pooled);
    }
    unscoped(sketch.finish())
}

fn names(outline: &Outline, groups: &[GroupId]) -> Vec<String> {
    groups.iter().map(|&group| outline[group].name.clone()).collect()
}

#[test]
fn strides_make_stages_and_skips_make_blocks() {
    for pyramid in [false, true] {
        let scene = build(&resnet(&[3, 12, 4], pyramid), &View::default());
        let outline = scene.outline();
        let stages = outline.roots(GraphId::MAIN);
        assert_eq!(names(outline, stages), ["stage 1", "stage 2", "stage 3"]);
        assert_eq!(names(outline, &outline[stages[1]].children), ["residual 4", "residual 5 to 15"]);
        let block = outline.named("residual 4").unwrap();
        let types = outline.ops(block).iter().map(|&op| scene.model()[op].title()).collect_vec();
        assert_eq!(types, ["Conv", "Relu", "Conv", "Add", "Relu"]);
        assert_eq!(outline[block].origin, Origin::Structure);
        assert!(scene.layout().nodes.len() <= 30);
    }
}

#[test]
fn a_shared_mask_does_not_hide_a_transformers_layers() {
    let scene = build(&unscoped(transformer(40, None)), &View::default());
    let outline = scene.outline();
    assert_eq!(
        names(outline, outline.roots(GraphId::MAIN)),
        ["attention 1", "residual 1", "attention 2 to residual 40"]
    );
}

#[test]
fn a_fault_starts_in_sight() {
    let scene = build(&unscoped(transformer(40, Some(25))), &View::default());
    assert!(scene.shows(Item::Op(scene.analysis().findings[0].op.unwrap())));
    assert!(scene.layout().nodes.len() < 120);
}

#[test]
fn a_long_chain_is_cut_into_parts() {
    let mut sketch = Sketch::new();
    let x = sketch.input("x", "1 4 8 8");
    (0..3000).fold(x, |x, _| sketch.conv(x, [4, 4], 1));
    let scene = build(&unscoped(sketch.finish()), &View::default());
    assert_eq!(names(scene.outline(), scene.outline().roots(GraphId::MAIN)), ["part 1", "part 2 to 100"]);
}

#[test]
fn small_and_unfolded_graphs_get_no_frames() {
    assert_eq!(build(&resnet(&[3, 3], false), &View::default()).outline().ids().len(), 0);
    let unfolded = build(&resnet(&[3, 12, 4], false), &View::unfolded());
    assert!(unfolded.layout().groups.is_empty() && unfolded.model().op_ids().all(|op| unfolded.shows(Item::Op(op))));
}

#[test]
fn going_to_a_group_gives_it_a_frame() {
    let scene = build(&resnet(&[3, 12, 4], false), &View::unfolded());
    let mut view = scene.view().clone();
    assert!(view.reveal(&scene, Item::Group(scene.outline().named("residual 7").unwrap())));
    assert_eq!(Scene::build(scene.analysis(), &view, Some(&scene)).layout().groups.len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn groups_of_any_wiring_nest_and_fold_without_cycles(steps in prop::collection::vec((0..8u8, 1..60usize), 100..250)) {
        let mut sketch = Sketch::new();
        let mut tensors = vec![sketch.input("x", "1 4 1 1")];
        for (kind, reach) in steps {
            let back = |reach: usize| tensors[tensors.len().saturating_sub(reach)];
            let (last, earlier) = (back(1), back(if kind == 0 { reach } else { reach % 4 + 1 }));
            tensors.push(match kind {
                0..=2 => sketch.binary("Add", Binary::Add, last, earlier),
                _ => sketch.conv(last, [4, 4], if kind == 3 { 2 } else { 1 }),
            });
        }
        let scene = build(&unscoped(sketch.finish()), &View::default());
        let outline = scene.outline();
        prop_assert!(outline.ids().map(|group| &outline[group].path).all_unique());
        for group in outline.ids() {
            let is_inside = |&op: &OpId| outline.ancestry(outline.group_of(op)).contains(&group);
            prop_assert!(outline.ops(group).iter().all(is_inside));
        }
        prop_assert!(scene.layout().segments.iter().all(|segment| segment.from.y <= segment.to.y));
        assert_clear(scene.layout(), scene.view().direction);
    }
}
