//! The canvas, driven as a user would drive it.

use std::sync::Arc;

use egui::{Key, Modifiers, PointerButton, Pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use opscope::scene::{Folding, Item, Marks, Scene, View};
use opscope::ui::canvas::{Canvas, Event};

use crate::models::{analyse_at, transformer};
use crate::scene::{build, op_in};

/// The least that a window must do for a canvas.
struct Host {
    canvas: Canvas,
    scene: Arc<Scene>,
    marks: Marks,
}

impl Host {
    fn show(&mut self, ui: &mut egui::Ui) {
        match self.canvas.show(ui, &self.scene, &self.marks).event {
            Some(Event::Select(item)) => self.marks.selected = item,
            Some(Event::View(view)) => self.set_view(&view),
            Some(Event::Pick(Item::Op(op))) => self.marks.picked = [op].into(),
            _ => {}
        }
    }

    fn set_view(&mut self, view: &View) {
        self.scene = Arc::new(Scene::build(self.scene.analysis(), view, Some(&self.scene)));
    }
}

fn open(layers: usize, view: &View) -> Harness<'static, Host> {
    let scene = Arc::new(build(&transformer(layers, None), view));
    let host = Host { canvas: Canvas::default(), scene, marks: Marks::default() };
    Harness::builder().with_size([900.0, 700.0]).build_ui_state(|ui, host| host.show(ui), host)
}

fn click_at(harness: &mut Harness<Host>, pos: Pos2) {
    harness.hover_at(pos);
    for pressed in [true, false] {
        harness.event(egui::Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        });
    }
    // Long enough that the next click is not the second of two.
    harness.run_steps(6);
}

const MEAN: &str = "ReduceMean layers.0/norm/ReduceMean_0";

#[test]
fn a_click_selects_and_arrows_walk() {
    let mut harness = open(2, &View::default());
    let scene = harness.state().scene.clone();
    let [mean, sub] = ["ReduceMean", "Sub"].map(|op_type| op_in(&scene, "layers.0/norm", op_type));
    harness.get_by_label(MEAN).click();
    harness.run_steps(2);
    assert_eq!(harness.state().marks.selected, Some(Item::Op(mean)));
    for (key, expected) in [(Key::ArrowDown, sub), (Key::ArrowUp, mean)] {
        harness.key_press(key);
        harness.run_steps(2);
        assert_eq!(harness.state().marks.selected, Some(Item::Op(expected)));
    }
    for _ in 0..60 {
        harness.key_press(Key::ArrowDown);
    }
    harness.run_steps(2);
    let end = harness.get_by_label_contains("Output ").rect();
    assert!(end.min.y > 0.0 && end.max.y < 700.0, "the walk left the view behind: {end:?}");
}

#[test]
fn edges_can_be_selected_and_empty_space_deselects() {
    let mut harness = open(2, &View::default());
    let below = harness.get_by_label(MEAN).rect().center_bottom() + vec2(2.0, 9.0);
    click_at(&mut harness, below);
    let scene = harness.state().scene.clone();
    let result = scene.model()[op_in(&scene, "layers.0/norm", "ReduceMean")].output(0);
    assert_eq!(harness.state().marks.selected, result.map(Item::Tensor));
    click_at(&mut harness, Pos2::new(12.0, 12.0));
    assert_eq!(harness.state().marks.selected, None);
}

#[test]
fn control_click_picks_an_op() {
    let mut harness = open(2, &View::default());
    harness.get_by_label(MEAN).click_modifiers(Modifiers::COMMAND);
    harness.run_steps(2);
    assert_eq!((harness.state().marks.picked.len(), harness.state().marks.selected), (1, None));
}

#[test]
fn a_group_opens_and_folds_under_the_pointer() {
    let mut view = View::default();
    view.set_folding(Folding::Closed);
    let mut harness = open(3, &view);
    let group = harness.state().scene.outline().named("layers.1").unwrap();
    let chevron = harness.get_by_label("Group layers.1").rect().min + vec2(12.0, 11.0);
    for expected in [true, false, true] {
        click_at(&mut harness, chevron);
        assert_eq!(harness.state().scene.is_open(group), expected);
        assert!(harness.get_by_label("Group layers.1").rect().contains(chevron));
    }
}

#[test]
fn enter_opens_the_selected_group() {
    let mut view = View::default();
    view.set_folding(Folding::Closed);
    let mut harness = open(3, &view);
    harness.get_by_label("Group layers.1").click();
    harness.run_steps(2);
    assert!(harness.query_by_label("Group layers.1/mlp").is_none());
    harness.key_press(Key::Enter);
    harness.run_steps(3);
    assert!(harness.query_by_label("Group layers.1/attention").is_some());
}

#[test]
fn zooming_keeps_the_point_under_the_pointer() {
    let mut harness = open(2, &View::default());
    let before = harness.get_by_label(MEAN).rect();
    harness.hover_at(before.center());
    harness.event(egui::Event::Zoom(1.5));
    harness.run_steps(2);
    let after = harness.get_by_label(MEAN).rect();
    assert!(after.center().distance(before.center()) < 1.0 && after.width() > 1.4 * before.width());
}

#[test]
fn the_view_stays_put_through_a_reload() {
    let mut harness = open(40, &View::unfolded());
    let softmax = Item::Op(op_in(&harness.state().scene, "layers.25/attention", "Softmax"));
    let label = harness.state().scene.spoken_name(softmax);
    harness.state_mut().canvas.reveal(softmax);
    harness.run_steps(2);
    harness.get_by_label(&label).click();
    harness.run_steps(2);
    let before = harness.get_by_label(&label).rect();

    let analysis = Arc::new(analyse_at(&transformer(41, Some(3)), &[("batch", 123_456_789)]));
    harness.state_mut().scene = Arc::new(Scene::build(&analysis, &View::unfolded(), None));
    harness.run_steps(2);
    assert!(harness.get_by_label(&label).rect().center_top().distance(before.center_top()) < 1.0);
}

#[test]
fn the_minimap_jumps() {
    let mut harness = open(40, &View::unfolded());
    assert!(harness.query_by_label(MEAN).is_some());
    let map = harness.get_by_label("Minimap").rect();
    click_at(&mut harness, map.center_bottom() - vec2(0.0, 7.0));
    assert!(harness.query_by_label(MEAN).is_none());
    assert!(harness.query_by_label_contains("Output ").is_some());
}
