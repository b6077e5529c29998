//! Findings, and the sizes, targets and rules that change them.

use egui::{Key, Modifiers};

use crate::driver::*;

#[test]
fn opening_lands_on_the_error_with_its_cause_and_fix() {
    let mut window = Window::open(BROADCAST_FAULT);
    assert!(window.is_selected("Add neck/Add"));
    window.expect(&["error: broadcast-mismatch", "25 meets 26", "CAUSE", "neck/Resize", "FIX", "≠"]);
}

#[test]
fn without_an_error_opening_lands_on_the_warning() {
    assert!(Window::open(REDUCE_FAULT).is_selected("ReduceMean pool/ReduceMean"));
}

#[test]
fn the_list_and_f8_jump_to_findings() {
    let mut window = Window::selecting(ODD, "rectify");
    window.click_starting("unsupported-op, oracle, Oracle is");
    assert!(window.is_selected("Oracle oracle"));
    window.key(Key::F8);
    assert!(window.is_selected("Mystery mystery"));
    window.press(Modifiers::SHIFT, Key::F8);
    assert!(window.is_selected("Oracle oracle"));
}

#[test]
fn an_edited_size_updates_shapes_and_findings_and_the_view_stays_put() {
    let mut window = Window::open(BROADCAST_FAULT);
    let before = window.place_of("Add neck/Add");
    window.fill("image axis 2", "96");
    window.expect(&["No errors or warnings", "[1, 16, 24, 40]"]);
    assert!(window.place_of("Add neck/Add").intersects(before));
    window.key(Key::ArrowUp);
    window.expect(&["25 meets 26"]);
    window.click("Reset input sizes");
    assert_eq!(window.control("image axis 2").value().as_deref(), Some("100"));
}

#[test]
fn a_named_dimension_is_set_by_keyboard_and_cleared_again() {
    let mut window = Window::selecting(HEALTHY, "stem/Conv");
    window.ctrl(Key::I);
    window.type_text("8");
    window.expect(&["[8, 16, (height + 1)//2"]);
    window.type_text("x");
    window.expect(&["[8, 16, (height + 1)//2"]);
    window.key(Key::Backspace);
    window.key(Key::Backspace);
    window.expect(&["[batch, 16, (height + 1)//2"]);
    window.expect_no("Reset input sizes");
}

#[test]
fn an_input_with_no_shape_asks_for_one() {
    let mut window = Window::selecting(ODD, "twice");
    window.expect(&["The file gives no shape."]);
    window.fill("shapeless shape", "4x9");
    window.expect(&["[4, 9]"]);
    window.expect_no("The file gives no shape.");
}

#[test]
fn one_click_on_a_target_note_selects_that_target() {
    let mut window = Window::open(TOWERS);
    window.click("Select MNN, Huawei NPU, 2.0");
    window.expect_no("for this target");
    window.expect(&["error: reduce-axis-target"]);
}

#[test]
fn the_picker_chooses_a_target_and_its_version() {
    let mut window = Window::open(TOWERS);
    window.click("Target runtime");
    window.click("MNN, Huawei NPU");
    window.expect_no("reduce-axis-target");
    window.click("Target version");
    window.click("2.0");
    window.expect(&["reduce-axis-target"]);
    window.click("Reset target");
    window.expect(&["for this target"]);
}

#[test]
fn a_rule_is_explained_and_can_be_switched_off_and_on() {
    let mut window = Window::open(REDUCE_FAULT);
    window.click("About this rule");
    window.expect(&[opscope::checks::rule("reduce-axis-batch").unwrap().why]);
    window.click("Switch this rule off");
    window.expect(&["No errors or warnings"]);
    window.click("1 rule off");
    window.click("reduce-axis-batch");
    window.key(Key::Escape);
    window.expect(&["warning: reduce-axis-batch"]);
}

#[test]
fn copy_report_gives_markdown() {
    let report = Window::open(BROADCAST_FAULT).copied_by(Modifiers::COMMAND | Modifiers::SHIFT, Key::R);
    assert!(report.starts_with("## broadcast") && report.contains("`broadcast-mismatch`"), "{report}");
}

#[test]
fn a_quiet_model_says_why_some_ops_went_unchecked() {
    let mut launch = launch(ODD);
    launch.options.allowed.insert("unsupported-op".into());
    let mut window = Window::new(launch, None);
    window.expect(&["No errors or warnings", "2 ops could not be checked. There is no shape rule for Mystery"]);
    window.click("Go there");
    assert_eq!(window.selected_boxes().len(), 1);
}
