//! Clicking things, and reading what the inspector says of them.

use egui::Key;

use crate::driver::*;

#[test]
fn nothing_selected_shows_the_model() {
    Window::open(HEALTHY).expect(&[
        "ONNX opset 18",
        "Producer",
        "probabilities",
        "[batch, 10]",
        "No errors or warnings",
    ]);
}

#[test]
fn a_clicked_op_shows_its_shapes_and_attributes() {
    let mut window = Window::open(HEALTHY);
    window.click("Conv stem/Conv");
    assert!(window.is_selected("Conv stem/Conv"));
    window.expect(&["#1", "[16, 3, 3, 3]", "[batch, 16, (height + 1)//2, (width + 1)//2]", "strides", "[2, 2]"]);
    window.key(Key::Escape);
    window.expect_no("#1");
}

#[test]
fn operands_link_to_their_producer_and_their_own_page() {
    let mut window = Window::selecting(HEALTHY, "stem/Relu");
    window.click("stem/Conv_out");
    window.expect(&["Tensor", "WRITTEN BY", "2 height"]);
    window.click("Conv, stem/Conv");
    assert!(window.is_selected("Conv stem/Conv"));
    window.click("Sub");
    assert!(window.is_selected("Sub normalize/Sub"));
}

#[test]
fn a_broadcast_marks_the_stretched_axes() {
    Window::selecting(HEALTHY, "block1/se/Mul").expect(&["‹1›", "B is repeated along axes 2 and 3."]);
}

#[test]
fn a_reduction_shows_its_axes_and_their_values() {
    Window::selecting(HEALTHY, "block1/se/ReduceMean").expect(&["Reduces axes 2 and 3.", "= [2, 3]"]);
}

#[test]
fn an_unknown_shape_leads_to_where_knowledge_stopped() {
    let mut window = Window::selecting(ODD, "after_mystery");
    window.expect(&["There is no shape rule for Mystery"]);
    window.click("Go to where the shape was lost");
    assert!(window.is_selected("Mystery mystery"));
}

#[test]
fn declared_shapes_are_marked_and_contradictions_shown() {
    Window::selecting(ODD, "oracle").expect(&["[5, 7]", "declared"]);
    Window::selecting(ODD, "rectify").expect(&["The file declares [2, 4], which contradicts this."]);
}

#[test]
fn a_group_shows_what_enters_and_leaves_it() {
    Window::selecting(HEALTHY, "block1/se").expect(&["6 ops", "block1/depthwise/HardSwish_out", "block1/se/Mul_out"]);
}
