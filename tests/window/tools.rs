//! Search, weights, cost and comparison, as the window offers them.

use egui::{Event, Key};
use opscope::ui::Launch;

use crate::driver::*;

#[test]
fn search_reaches_into_folded_groups() {
    let mut window = Window::open(HEALTHY);
    window.ctrl(Key::G);
    window.ctrl(Key::F);
    window.type_text("block2/se/Sigmoid");
    window.key(Key::Enter);
    assert!(window.is_selected("Sigmoid block2/se/Sigmoid"));
}

#[test]
fn a_pasted_error_lands_on_its_op() {
    let mut window = Window::selecting(BROADCAST_FAULT, "image");
    let line = "right operand cannot broadcast: Attempting to broadcast an axis by a dimension other than 1. 25 by 26";
    window.harness.event(Event::Paste(line.to_owned()));
    window.expect(&["error: broadcast-mismatch"]);
}

#[test]
fn a_weight_shows_its_figures_and_is_saved() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::selecting(HEALTHY, "stem/Conv");
    window.click("stem.weight");
    window.expect(&["Constant", "STATISTICS"]);
    window.click_starting("Save as .npy");
    window.enter_path(folder.path().join("weight.npy"));
    let saved = std::fs::read(folder.path().join("weight.npy")).unwrap();
    assert!(saved.starts_with(b"\x93NUMPY") && saved.len() > 16 * 3 * 3 * 3 * 4);
}

#[test]
fn the_scan_reports_on_all_weights() {
    let mut window = Window::open(HEALTHY);
    window.expect_no("NaN");
    window.ctrl(Key::Num4);
    window.expect(&["NaN"]);
}

#[test]
fn cost_follows_the_input_sizes() {
    let mut window = Window::selecting(BROADCAST_FAULT, "backbone/stage1/Conv");
    window.ctrl(Key::Num3);
    // 8 x 50 x 80 results, each from 3 x 3 x 3 products.
    window.expect(&["Close the table", "864"]);
    window.fill("image axis 2", "50");
    window.expect(&["432"]);
}

#[test]
fn compared_models_have_linked_selections() {
    let mut window = Window::selecting(HEALTHY, "stem/Conv");
    window.ctrl(Key::D);
    window.enter_path(HEALTHY);
    window.expect(&["The shapes of matched ops agree"]);
    let selected = |window: &Window, name: &str| window.selected_boxes().iter().filter(|found| *found == name).count();
    assert_eq!(selected(&window, "Conv stem/Conv"), 2);
    window.key(Key::ArrowDown);
    assert_eq!(selected(&window, "Relu stem/Relu"), 2);
    window.click("Stop comparing");
    assert_eq!(selected(&window, "Relu stem/Relu"), 1);
}

#[test]
fn an_op_that_only_the_second_model_has_can_be_inspected() {
    let mut window = Window::new(Launch { compare: Some(BROADCAST_FAULT.into()), ..launch(ODD) }, None);
    window.expect(&["Go to where shapes part"]);
    window.click("Add neck/Add");
    window.expect(&["In samples / broadcast-fault.onnx", "[1, 16, 26, 40]"]);
}
