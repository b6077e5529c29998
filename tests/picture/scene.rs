//! What a scene shows, folds and lights.

use std::sync::Arc;

use opscope::layout::{Direction, Point, Size};
use opscope::model::*;
use opscope::scene::paint::{Camera, Picture, Shape};
use opscope::scene::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::layout::assert_clear;
use crate::models::*;

pub fn build(model: &Arc<Model>, view: &View) -> Scene {
    Scene::build(&Arc::new(analyse_at(model, &[])), view, None)
}

fn rebuild(scene: &Scene, view: &View) -> Scene {
    Scene::build(scene.analysis(), view, Some(scene))
}

/// The op of this type that is first in a scope.
pub fn op_in(scene: &Scene, scope: &str, op_type: &str) -> OpId {
    let model = scene.model();
    model.op_ids().find(|&op| model.scope(op) == scope && model[op].op_type == op_type).unwrap()
}

fn paint(scene: &Scene, marks: &Marks, camera: Camera, size: Size, output: &mut dyn FnMut(Shape)) {
    let (lights, palette) = (&Lights::new(scene, marks), Palette::new(false));
    Picture { scene, lights, palette, camera, size, hovered: None, is_live: true }.paint(output);
}

fn paint_all(scene: &Scene, marks: &Marks, output: &mut dyn FnMut(Shape)) {
    paint(scene, marks, Camera { origin: scene.bounds().min, zoom: 1.0 }, scene.bounds().size(), output);
}

fn texts(scene: &Scene) -> Vec<String> {
    let mut texts = Vec::new();
    paint_all(scene, &Marks::default(), &mut |shape| {
        if let Shape::Text { text, .. } = shape {
            texts.push(text.as_str().to_owned());
        }
    });
    texts
}

fn says(scene: &Scene, text: &str) -> bool {
    texts(scene).iter().any(|shown| shown == text)
}

#[test]
fn edges_carry_shapes_and_boxes_their_weights_and_axes() {
    let scene = build(&transformer(1, None), &View::default());
    for text in ["batch × seq × 16", "batch × seq × seq", "‹16×16›", "q", "stretches"] {
        assert!(says(&scene, text), "{text} is not among {:?}", texts(&scene));
    }
    assert_eq!(scene.counts().reductions, 2);
}

#[test]
fn shape_arithmetic_is_a_row_until_asked_for() {
    let scene = build(&transformer(1, None), &View::default());
    let shape = scene.model().op_ids().find(|&op| scene.model()[op].op_type == "Shape").unwrap();
    assert!(says(&scene, "= [batch, seq, 16]") && !scene.shows(Item::Op(shape)));

    let mut view = scene.view().clone();
    assert!(view.reveal(&scene, Item::Op(shape)));
    assert!(rebuild(&scene, &view).shows(Item::Op(shape)));
    view.toggle_arithmetic(&scene, scene.model()[shape].output(0).unwrap());
    assert!(!rebuild(&scene, &view).shows(Item::Op(shape)));
    assert!(rebuild(&scene, &View::unfolded()).shows(Item::Op(shape)));
}

#[test]
fn drawing_arithmetic_folds_no_group() {
    for layers in [5, 40] {
        let scene = build(&transformer(layers, None), &View::default());
        let mut view = View::default();
        view.show_arithmetic = true;
        let spelled_out = rebuild(&scene, &view);
        assert!(scene.outline().ids().all(|group| scene.is_open(group) == spelled_out.is_open(group)));
    }
}

#[test]
fn arithmetic_with_a_finding_is_drawn() {
    let mut sketch = Sketch::new();
    let x = sketch.input("x", "2 3");
    let shape = sketch.op("Shape", &[x], Semantics::ShapeOf { input: X, start: 0, end: None, dtype: DType::Int64 });
    let wrong = sketch.mean(shape, &[4], true);
    sketch.op("Reshape", &[x, wrong], Semantics::reshape(X, Y));
    let scene = build(&sketch.finish(), &View::default());
    assert!(scene.shows(Item::Op(OpId(1))) && says(&scene, "reduce-axis-range"));
}

#[test]
fn a_large_model_starts_as_one_example_and_a_stack() {
    let scene = build(&transformer(200, None), &View::default());
    assert!(scene.layout().nodes.len() < 30);
    for text in ["layers.0", "layers.1 to 199", "199 more, same structure", "attention"] {
        assert!(says(&scene, text), "{text} is not among {:?}", texts(&scene));
    }
    let run = scene.outline().named("layers.1 to 199").unwrap();
    assert_eq!(scene.outline().ops(run).len(), 199 * OPS_PER_LAYER);
    assert!(scene.outline()[run].children.len() <= 48);
    let (entering, leaving) = scene.group_ports(run);
    assert_eq!((entering.len(), leaving.len()), (2, 1));
}

#[test]
fn a_fault_deep_in_a_stack_starts_in_sight_and_stays_marked_when_folded() {
    let scene = build(&transformer(200, Some(137)), &View::default());
    assert!(scene.shows(Item::Op(op_in(&scene, "layers.137/mlp", "Add"))));
    assert!(scene.layout().nodes.len() < 90);
    let mut view = View::default();
    view.set_folding(Folding::Closed);
    assert!(says(&rebuild(&scene, &view), "1 error"));
}

#[test]
fn folds_survive_a_reload_and_items_are_found_again() {
    let scene = build(&transformer(30, None), &View::default());
    let target = Item::Op(op_in(&scene, "layers.20/attention", "Softmax"));
    let mut view = View::default();
    assert!(!scene.shows(target) && view.reveal(&scene, target));
    let reloaded = build(&transformer(30, None), &view);
    assert!(reloaded.shows(scene.counterpart(target, &reloaded).unwrap()));
    assert!(!view.reveal(&reloaded, target));
}

#[test]
fn equal_layers_look_equal() {
    let scene = build(&transformer(6, None), &View::unfolded());
    let layer = |index: usize| {
        let group = scene.outline().named(&format!("layers.{index}")).unwrap();
        let corner = scene.place_of(Item::Group(group)).unwrap().min;
        let place = |&op: &OpId| scene.place_of(Item::Op(op)).unwrap().moved(corner * -1.0);
        scene.outline().ops(group).iter().map(place).collect::<Vec<_>>()
    };
    (1..6).for_each(|index| assert_eq!(layer(index), layer(0), "layer {index}"));
}

#[test]
fn an_edited_size_keeps_the_layout_where_it_fits() {
    let model = transformer(2, None);
    let before = build(&model, &View::default());
    let after = Scene::build(&Arc::new(analyse_at(&model, &[("batch", 2), ("seq", 9)])), before.view(), Some(&before));
    assert!(says(&after, "2×9×16") && std::ptr::eq(before.layout(), after.layout()));
    let wider =
        Scene::build(&Arc::new(analyse_at(&model, &[("batch", 1 << 40), ("seq", 9)])), before.view(), Some(&before));
    assert!(wider.layout() != before.layout());
}

#[test]
fn focus_keeps_only_what_feeds_or_is_fed() {
    let scene = build(&transformer(2, None), &View::default());
    let [q, v, softmax, later] = [
        ("layers.0/attention/q", "MatMul"),
        ("layers.0/attention/v", "MatMul"),
        ("layers.0/attention", "Softmax"),
        ("layers.1/mlp", "Relu"),
    ]
    .map(|(scope, op_type)| Item::Op(op_in(&scene, scope, op_type)));
    let shown = |reach| {
        let mut view = View::default();
        view.focus = Some(Focus { item: softmax, reach });
        [q, v, softmax, later].map(|item| rebuild(&scene, &view).shows(item))
    };
    assert_eq!(shown(Reach::Upstream), [true, false, true, false]);
    assert_eq!(shown(Reach::Downstream), [false, false, true, true]);
    assert_eq!(shown(Reach::Neighbours), [false, false, true, false]);
}

#[test]
fn a_scope_that_runs_twice_becomes_two_groups() {
    let mut sketch = Sketch::new();
    let mut x = sketch.input("x", "1 4");
    for scope in ["shared", "between", "shared"] {
        x = within(&mut sketch, scope, |sketch| (0..2).fold(x, |x, _| relu(sketch, x)));
    }
    let outline = Outline::new(&analyse_at(&sketch.finish(), &[]));
    let names: Vec<_> = outline.roots(GraphId::MAIN).iter().map(|&group| outline[group].name.as_str()).collect();
    assert_eq!(names, ["shared", "between", "shared (2)"]);
}

#[test]
fn a_subgraph_shows_what_it_takes_from_outside_and_reports_to_its_owner() {
    let mut sketch = Sketch::new();
    let x = sketch.input("x", "2 4");
    let condition = sketch.typed_input("condition", DType::Bool, "");
    let graph = sketch.subgraph(|sketch| sketch.mean(x, &[1], true));
    let then = Call { graph, arguments: Vec::new() };
    sketch.control(&[condition], &[graph], Semantics::If { condition: X, then, otherwise: None });
    let outer = build(&sketch.finish(), &View::default());
    assert_eq!(outer.counts().reductions, 1);
    assert_eq!(outer.step(Item::Tensor(x), Step::Forward), Some(Item::Op(OpId(1))));

    let mut view = View::default();
    assert!(view.reveal(&outer, Item::Op(OpId(0))));
    let inner = rebuild(&outer, &view);
    assert!(inner.shows(Item::Op(OpId(0))) && says(&inner, "outer"));
}

#[test]
fn a_selected_op_lights_its_own_branch_of_a_trunk() {
    let scene = build(&transformer(3, None), &View::unfolded());
    let add = Item::Op(op_in(&scene, "layers.1/attention", "Add"));
    let (mut lowest, mut arrows) = (f64::MIN, 0);
    paint_all(&scene, &Marks { selected: Some(add), ..Marks::default() }, &mut |shape| match shape {
        Shape::Straight([_, end], stroke) | Shape::Curve([.., end], stroke)
            if stroke.color == Palette::new(false).incoming =>
        {
            lowest = lowest.max(end.y);
        }
        Shape::Polygon(_, color) if color == Palette::new(false).incoming => arrows += 1,
        _ => {}
    });
    assert_eq!(arrows, 2);
    assert!(lowest <= scene.place_of(add).unwrap().min.y);
}

fn fills(scene: &Scene, marks: &Marks, color: Color) -> usize {
    let mut count = 0;
    paint_all(scene, marks, &mut |shape| {
        count += usize::from(matches!(shape, Shape::Box { fill, .. } if fill == Some(color)))
    });
    count
}

#[test]
fn marks_reach_ops_inside_folded_groups() {
    let (scene, palette) = (build(&transformer(40, None), &View::default()), Palette::new(false));
    let hidden = op_in(&scene, "layers.30/mlp", "Relu");
    let heat = scene.model().op_ids().map(|op| u64::from(op == hidden)).collect();
    let cases = [
        (Marks { matches: [Item::Op(hidden)].into(), ..Marks::default() }, palette.matched),
        (Marks { changes: [(hidden, Change::Added)].into(), ..Marks::default() }, palette.changed),
        (Marks { heat, ..Marks::default() }, palette.heat(1.0)),
    ];
    for (marks, color) in cases {
        assert!(fills(&scene, &Marks::default(), color) == 0 && fills(&scene, &marks, color) > 0, "{color:?}");
    }
}

#[test]
fn a_toggle_picks_out_its_ops_and_dims_the_rest() {
    let (scene, palette) = (build(&transformer(1, None), &View::default()), Palette::new(false));
    let (marks, layer) = (Marks { reductions: true, ..Marks::default() }, palette.category(Category::Layer));
    assert_eq!((fills(&scene, &Marks::default(), layer), fills(&scene, &marks, layer)), (7, 0));
    assert_eq!(fills(&scene, &marks, palette.reduce), 2);
}

#[test]
fn a_very_wide_fan_keeps_the_arrows_in_view_and_few_others() {
    let mut sketch = Sketch::new();
    let x = sketch.input("x", "1 4");
    (0..8000).for_each(|_| _ = relu(&mut sketch, x));
    let scene = build(&sketch.finish(), &View::unfolded());
    for op in [0, 3001, 7999] {
        let target = scene.place_of(Item::Op(OpId(op))).unwrap();
        let camera = Camera::pinning(Point::new(target.center().x, target.min.y), Point::new(600.0, 450.0), 1.0);
        let (mut shapes, mut has_arrow) = (0, false);
        paint(&scene, &Marks::default(), camera, Size::new(1200.0, 900.0), &mut |shape| {
            shapes += 1;
            has_arrow |= matches!(shape, Shape::Polygon([tip, ..], _) if *tip == Point::new(600.0, 450.0));
        });
        assert!(has_arrow && shapes < 1500, "op {op}: {shapes} shapes");
    }
}

#[test]
fn a_large_picture_is_the_same_on_any_number_of_cores() {
    let model = transformer(300, None);
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [one, many] = [1, 5].map(|threads| on(threads).install(|| build(&model, &View::unfolded())));
    assert!(one.layout() == many.layout() && texts(&one) == texts(&many));
}

#[test]
fn a_stub_leads_to_its_other_end() {
    let mut sketch = Sketch::new();
    let x = sketch.input("x", "1 4");
    let far = (0..200).fold(x, |y, _| relu(&mut sketch, y));
    sketch.binary("Add", Binary::Add, far, x);
    let scene = build(&sketch.finish(), &View::unfolded());
    let [breaks, resumes] = scene.layout().stubs[..] else { panic!("{:?}", scene.layout().stubs) };
    let hit = |stub: opscope::layout::Stub| scene.hit(stub.rect.center(), 3.0, true);
    assert_eq!(hit(breaks), Some(Hit::Stub { tensor: x, other_end: resumes.rect }));
    assert_eq!(hit(resumes), Some(Hit::Stub { tensor: x, other_end: scene.place_of(Item::Tensor(x)).unwrap() }));
}

#[test]
fn a_frame_is_small_at_any_zoom_and_always_shows_the_finding() {
    let scene = build(&transformer(1200, Some(700)), &View::unfolded());
    let fault = scene.place_of(Item::Op(op_in(&scene, "layers.700/mlp", "Add"))).unwrap().center();
    for step in 0..16 {
        let zoom = 2.0 * 0.5f64.powi(step);
        let (mut shapes, mut is_marked, mut names) = (0, false, 0);
        let camera = Camera::pinning(fault, Point::new(600.0, 450.0), zoom);
        paint(&scene, &Marks::default(), camera, Size::new(1200.0, 900.0), &mut |shape| {
            shapes += 1;
            names += usize::from(matches!(shape, Shape::Text { size: 6.0.., .. }));
            if let Shape::Box { rect, fill: Some(fill), .. } = shape {
                is_marked |= fill == Palette::new(false).error && rect.width() >= 14.0;
            }
        });
        assert!(is_marked && shapes < 12_000 && names > 0, "zoom {zoom}: {shapes} shapes, {names} names");
    }
}

/// Ops with random scopes that read any tensors at all: earlier, later, their own or missing.
fn tangle(ops: &[(usize, Vec<usize>)], cyclic: bool) -> Arc<Model> {
    const SCOPES: [&str; 8] = ["", "a", "a/x", "a/y", "a/y/deep", "b", "b/x", "c"];
    let mut sketch = Sketch::new();
    let mut tensors = vec![sketch.input("x", "n 4"), sketch.builder.add_tensor(GraphId::MAIN, "missing")];
    for (scope, reads) in ops {
        let inputs: Vec<_> = reads.iter().map(|read| tensors[tensors.len() - 1 - read % tensors.len()]).collect();
        let sum = Semantics::elementwise(Binary::Add, Operand::inputs(inputs.len()));
        tensors.push(within(&mut sketch, SCOPES[*scope], |sketch| sketch.op("Sum", &inputs, sum)));
    }
    if cyclic {
        let middle = ops.len() / 2;
        sketch.builder.ops[middle].inputs[0].tensor = tensors.last().copied();
    }
    sketch.finish()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_tangle_can_be_folded_and_every_op_revealed(
        ops in prop::collection::vec((0usize..8, prop::collection::vec(0usize..9, 1..3)), 1..50),
        runs in 1usize..12,
        cyclic in any::<bool>(),
        sideways in any::<bool>(),
    ) {
        let ops: Vec<_> = (0..ops.len()).map(|at| (ops[at / runs * runs].0, ops[at].1.clone())).collect();
        let mut view = View::default();
        view.set_folding(Folding::Closed);
        view.direction = if sideways { Direction::LeftToRight } else { Direction::TopDown };
        let mut scene = build(&tangle(&ops, cyclic), &view);
        prop_assert_eq!(scene.outline().graph_ops(GraphId::MAIN).len(), ops.len());
        for item in scene.model().op_ids().map(Item::Op) {
            prop_assert!(scene.place_of(item).is_some());
            if view.reveal(&scene, item) {
                scene = rebuild(&scene, &view);
            }
            prop_assert!(scene.shows(item));
            // Only a cycle in the model itself may make an edge run backward.
            prop_assert!(cyclic || scene.layout().stubs.is_empty());
            let centre = scene.place_of(item).unwrap().center();
            prop_assert_eq!(scene.hit(centre, 3.0, true).and_then(Hit::item), Some(item));
        }
        assert_clear(scene.layout(), view.direction);
    }
}

#[test]
fn a_layer_that_only_copies_is_a_branching_edge() {
    let model = Arc::new(opscope::formats::load("tests/fixtures/ncnn/detector.param".as_ref()).unwrap());
    let scene = build(&model, &View::default());
    assert!(says(&build(&model, &View::unfolded()), "Split"));
    assert!(!says(&scene, "Split"));
    let splits = model.ops.iter().filter(|op| op.op_type == "Split");
    let mut copies = splits.flat_map(|op| op.output_tensors());
    assert!(copies.all(|copy| !says(&scene, &model[copy].name)), "a copy is drawn as a source of its own");
}
