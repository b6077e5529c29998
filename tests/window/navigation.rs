//! Moving about: sub-graphs, history, folds, focus and the outline.

use egui::{Key, Modifiers};
use egui_kittest::kittest::NodeT;

use crate::driver::*;

#[test]
fn a_sub_graph_is_entered_and_left() {
    let mut window = Window::selecting(ODD, "choose");
    window.click_starting("Enter then_branch");
    window.expect(&["If: then_branch", "Neg negate"]);
    window.expect_no("Relu rectify");
    window.click("Main graph");
    assert!(window.is_selected("If choose"));
}

#[test]
fn select_reaches_into_a_sub_graph() {
    let mut window = Window::selecting(ODD, "squash");
    window.expect(&["If: else_branch"]);
    window.press(Modifiers::ALT, Key::ArrowUp);
    assert!(window.is_selected("If choose"));
}

#[test]
fn arrows_walk_the_graph_and_history_retraces_it() {
    let mut window = Window::selecting(HEALTHY, "stem/Conv");
    window.key(Key::ArrowDown);
    assert!(window.is_selected("Relu stem/Relu"));
    window.press(Modifiers::ALT, Key::ArrowLeft);
    assert!(window.is_selected("Conv stem/Conv"));
    window.press(Modifiers::ALT, Key::ArrowRight);
    assert!(window.is_selected("Relu stem/Relu"));
}

#[test]
fn the_outline_mirrors_the_folds() {
    let mut window = Window::open(HEALTHY);
    window.ctrl(Key::Num2);
    window.expect(&["se, 6"]);
    window.ctrl(Key::G);
    window.expect_no("se, 6");
    window.expect_no("Conv stem/Conv");
    window.click("stem, 2");
    window.key(Key::G);
    window.expect(&["Conv stem/Conv"]);
}

#[test]
fn focus_hides_the_rest_until_it_is_cleared() {
    let mut window = Window::selecting(HEALTHY, "stem/Conv");
    window.key(Key::U);
    window.expect(&["Only what feeds stem/Conv", "Sub normalize/Sub"]);
    window.expect_no("Conv block1/expand/Conv");
    window.click("Show the whole graph");
    window.expect(&["Conv block1/expand/Conv"]);
}

#[test]
fn the_graph_turns_on_its_side() {
    let mut window = Window::selecting(HEALTHY, "stem/Conv");
    window.key(Key::L);
    let step = window.place_of("Relu stem/Relu").center() - window.place_of("Conv stem/Conv").center();
    assert!(step.x > step.y.abs(), "{step}");
}

#[test]
fn the_toggles_carry_their_counts() {
    let mut window = Window::open(BROADCAST_FAULT);
    let is_on = |window: &Window, name| window.control(name).accesskit_node().toggled() == Some(true.into());
    window.key(Key::B);
    assert!(is_on(&window, "Broadcasts 2") && !is_on(&window, "Reduce axes 1"));
    window.click("Reduce axes 1");
    assert!(is_on(&window, "Reduce axes 1"));
}

#[test]
fn the_keyboard_alone_reaches_the_lists_and_the_inspector() {
    let mut window = Window::open(ODD);
    window.ctrl(Key::Num1);
    window.key(Key::ArrowDown);
    window.key(Key::Enter);
    assert!(window.is_selected("Oracle oracle"));
    window.key(Key::F6);
    assert!(window.control("About this rule").is_focused());
    window.key(Key::Tab);
    window.key(Key::Enter);
    assert!(window.is_selected("Input x"));
}

#[test]
fn help_lists_the_shortcuts() {
    let mut window = Window::open(HEALTHY);
    window.key(Key::F1);
    window.expect(&["Previous finding", "Shift+F8"]);
}

#[test]
fn an_idle_window_asks_for_no_frames() {
    let mut window = Window::open(BROADCAST_FAULT);
    window.ctrl(Key::I);
    window.harness.run_steps(8);
    assert_eq!(
        window.harness.output().viewport_output[&egui::ViewportId::ROOT].repaint_delay,
        std::time::Duration::MAX
    );
}
