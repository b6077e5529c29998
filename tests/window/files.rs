//! Opening, reloading, saving and remembering.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Key, Modifiers, Role};
use egui_kittest::kittest::Queryable;
use opscope::analysis::{Analysis, Options};
use opscope::ui::Launch;
use tempfile::TempDir;

use crate::driver::*;

fn copy_of(model: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    fs::copy(model, &path).unwrap();
    (folder, path)
}

#[test]
fn the_start_screen_opens_a_sample() {
    let mut window = Window::new(Launch::default(), None);
    window.click_starting("A broadcast fault");
    window.expect(&["error: broadcast-mismatch"]);
}

#[test]
fn a_typed_path_opens_even_when_quoted() {
    let mut window = Window::new(Launch::default(), None);
    window.ctrl(Key::O);
    window.enter_path(format!(" \"{REDUCE_FAULT}\" "));
    window.expect(&["warning: reduce-axis-batch"]);
}

#[test]
fn a_dropped_file_opens() {
    #[derive(Debug)]
    struct Dropped;

    impl egui::DroppedFile for Dropped {
        fn path(&self) -> &Path {
            Path::new(REDUCE_FAULT)
        }

        fn bytes(&self) -> Result<Vec<u8>, String> {
            fs::read(self.path()).map_err(|error| error.to_string())
        }
    }

    let mut window = Window::open(HEALTHY);
    window.harness.input_mut().dropped_files.push(Arc::new(Dropped));
    window.expect(&["warning: reduce-axis-batch"]);
}

#[test]
fn a_bad_file_gives_a_message_and_the_model_stays() {
    let mut window = Window::open(BROADCAST_FAULT);
    window.ctrl(Key::L);
    window.enter_path("Cargo.toml");
    window.expect(&["Cargo.toml: is not a model"]);
    window.key(Key::Escape);
    window.expect_no("is not a model");
    assert!(window.is_selected("Add neck/Add"));
}

#[test]
fn a_misspelt_input_or_selection_still_opens_the_model() {
    let mut options = Options::default();
    options.sizes.inputs.insert("imgae".into(), vec![Some(1)]);
    Window::new(Launch { options, ..launch(HEALTHY) }, None).expect(&["the inputs are image", "Conv stem/Conv"]);
    Window::selecting(HEALTHY, "nothing").expect(&["named \"nothing\"", "Conv stem/Conv"]);
}

#[test]
fn a_changed_file_reloads_keeping_selection_sizes_folds_and_view() {
    let (_folder, path) = copy_of(HEALTHY);
    let mut window = Window::open(&path);
    window.fill("image axis 0", "7");
    window.click("Conv block1/expand/Conv");
    window.key(Key::G);
    window.click("Conv stem/Conv");
    let place = window.place_of("Conv stem/Conv");

    let mut bytes = fs::read(&path).unwrap();
    let at = memchr::memmem::find(&bytes, b"A small image").unwrap();
    bytes[at..at + 7].copy_from_slice(b"A large");
    fs::write(&path, bytes).unwrap();
    window.expect(&["Reloaded", "[7, 16, "]);
    assert!(window.is_selected("Conv stem/Conv"));
    assert_eq!(window.place_of("Conv stem/Conv"), place);
    window.expect_no("Conv block1/expand/Conv");
    window.key(Key::Escape);
    window.expect(&["A large image"]);
}

#[test]
fn a_half_written_file_does_not_replace_the_model() {
    let (_folder, path) = copy_of(BROADCAST_FAULT);
    let mut window = Window::open(&path);
    let next = fs::read(REDUCE_FAULT).unwrap();
    fs::write(&path, &next[..next.len() / 2]).unwrap();
    window.expect(&["the last good version stays open"]);
    assert!(window.is_selected("Add neck/Add"));
    fs::write(&path, next).unwrap();
    window.expect(&["reduce-axis-batch"]);
    window.expect_no("the last good version");
}

#[test]
fn the_theme_recent_files_sizes_and_target_are_remembered() {
    let (folder, path) = copy_of(BROADCAST_FAULT);
    let settings = Some(folder.path().join("new/settings.json"));
    let mut first = Window::new(launch(&path), settings.clone());
    first.fill("image axis 2", "96");
    first.click("Target version");
    first.click("1.17");
    first.click("View");
    first.click("Light theme");

    let mut second = Window::new(Launch::default(), settings);
    second.click_starting("model.onnx");
    second.expect(&["No errors or warnings", "had last time"]);
    assert_eq!(second.control("image axis 2").value().as_deref(), Some("96"));
    assert_eq!(second.control("Target version").value().as_deref(), Some("1.17"));
    let remembered = fs::read_to_string(folder.path().join("new/settings.json")).unwrap();
    assert!(remembered.contains(r#""theme": "light""#), "{remembered}");
}

#[test]
fn a_dragged_panel_keeps_its_size() {
    let folder = tempfile::tempdir().unwrap();
    let settings = Some(folder.path().join("settings.json"));
    let mut first = Window::new(launch(HEALTHY), settings.clone());
    let edge = egui::pos2(first.harness.get_by_role(Role::Canvas).rect().left() - 1.0, 700.0);
    first.harness.hover_at(edge);
    first.harness.drag_at(edge);
    first.harness.hover_at(edge + egui::vec2(40.0, 0.0));
    first.harness.drop_at(egui::pos2(400.0, 700.0));
    first.settle();
    let second = Window::new(launch(HEALTHY), settings);
    assert_eq!(second.harness.get_by_role(Role::Canvas).rect().left(), 400.0);
}

#[test]
fn the_graph_is_exported_as_svg_and_png() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::open(BROADCAST_FAULT);
    window.ctrl(Key::E);
    window.enter_path(folder.path().join("graph.svg"));
    assert!(fs::read_to_string(folder.path().join("graph.svg")).unwrap().contains("Resize"));
    window.key(Key::N);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::E);
    window.enter_path(folder.path().join("graph.png"));
    assert!(fs::read(folder.path().join("graph.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn marked_ops_are_cut_out_as_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::open(BROADCAST_FAULT);
    window.control("Resize neck/Resize").click_modifiers(Modifiers::COMMAND);
    window.expect(&["2 ops marked"]);
    window.click("Cut out…");
    window.click("Save as…");
    window.enter_path(folder.path().join("part.onnx"));
    let part = Analysis::open(folder.path().join("part.onnx"), Options::default()).unwrap();
    assert_eq!((part.model.ops.len(), part.findings[0].rule.name), (2, "broadcast-mismatch"));
}

#[test]
fn a_cut_between_named_tensors_never_replaces_the_model() {
    let (_folder, path) = copy_of(HEALTHY);
    let mut window = Window::open(&path);
    window.ctrl(Key::K);
    window.fill("To", "stem/Relu");
    window.expect(&["There is no tensor \"stem/Relu\""]);
    window.type_text("_out");
    window.expect(&["The part has 3 ops."]);
    window.click("Save as…");
    window.enter_path(&path);
    window.click("Replace");
    window.expect(&["is part of the open model"]);
    assert_eq!(fs::read(&path).unwrap(), fs::read(HEALTHY).unwrap());
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_display_the_message_points_to_check_and_render() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_opscope"));
    command.arg(HEALTHY).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2));
    assert!(["display", "opscope check", "opscope render"].iter().all(|part| message.contains(part)), "{message}");
}
