//! A window under test, used the way a screen reader's user would use it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use egui::{Key, Modifiers, OutputCommand, Rect};
use egui_kittest::kittest::{NodeT, Queryable, by};
use egui_kittest::{Harness, Node};
use opscope::ui::{App, Desktop, Launch};

pub const HEALTHY: &str = "assets/samples/healthy.onnx";
pub const BROADCAST_FAULT: &str = "assets/samples/broadcast-fault.onnx";
pub const REDUCE_FAULT: &str = "assets/samples/reduce-axis-fault.onnx";
pub const ODD: &str = "tests/fixtures/window/odd.onnx";
pub const TOWERS: &str = "tests/fixtures/window/towers.mnn";

/// Only bounds a test that has already failed.
const MOST_WAITS: usize = 2000;

pub struct Window {
    pub harness: Harness<'static, App>,
}

pub fn launch(model: impl AsRef<Path>) -> Launch {
    Launch { model: Some(model.as_ref().to_owned()), ..Launch::default() }
}

impl Window {
    pub fn new(launch: Launch, settings_file: Option<PathBuf>) -> Self {
        let desktop = Desktop { settings_file, file_dialogs: false };
        let builder = Harness::builder().with_size([1600.0, 1400.0]);
        let mut window = Self { harness: builder.build_eframe(|cc| App::new(&cc.egui_ctx, launch, desktop)) };
        window.settle();
        window
    }

    pub fn open(model: impl AsRef<Path>) -> Self {
        Self::new(launch(model), None)
    }

    pub fn selecting(model: &str, name: &str) -> Self {
        Self::new(Launch { select: Some(name.to_owned()), ..launch(model) }, None)
    }

    pub fn wait_until(&mut self, what: &str, is_done: impl Fn(&Self) -> bool) {
        for _ in 0..MOST_WAITS {
            self.harness.step();
            if is_done(self) {
                return;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        panic!("waited in vain for {what}; the window shows {:#?}", self.texts());
    }

    /// Runs frames until the work that the last input started is done and drawn.
    pub fn settle(&mut self) {
        self.harness.run_steps(2);
        self.wait_until("work to end", |window| !window.harness.state().is_busy());
        self.harness.run_steps(2);
    }

    pub fn texts(&self) -> Vec<String> {
        let nodes = self.harness.query_all(by().include_labels().predicate(|node| node.role() != egui::Role::TextRun));
        nodes.flat_map(|node| [node.accesskit_node().label(), node.value()]).flatten().collect()
    }

    pub fn shows(&self, part: &str) -> bool {
        self.texts().iter().any(|text| text.contains(part))
    }

    /// Waits for each text to appear.
    pub fn expect(&mut self, parts: &[&str]) {
        for part in parts {
            self.wait_until(&format!("{part:?}"), |window| window.shows(part));
        }
    }

    #[track_caller]
    pub fn expect_no(&self, part: &str) {
        assert!(!self.shows(part), "{part:?} is among {:#?}", self.texts());
    }

    /// The last control with this name, which is the one on top.
    #[track_caller]
    pub fn control<'a>(&'a self, name: &'a str) -> Node<'a> {
        let is_control = |node: &Node| node.accesskit_node().role() != egui::Role::Label;
        let found = self.harness.query_all_by_label(name).rfind(is_control);
        found.unwrap_or_else(|| panic!("no control is named {name:?} among {:#?}", self.texts()))
    }

    pub fn place_of(&self, name: &str) -> Rect {
        self.control(name).rect()
    }

    #[track_caller]
    pub fn is_selected(&self, name: &str) -> bool {
        self.control(name).accesskit_node().is_selected() == Some(true)
    }

    pub fn selected_boxes(&self) -> Vec<String> {
        let nodes = self.harness.query_all(by().predicate(|node| node.is_selected() == Some(true)));
        nodes.filter_map(|node| node.accesskit_node().label()).collect()
    }

    #[track_caller]
    pub fn click(&mut self, name: &str) {
        self.control(name).click();
        self.settle();
    }

    /// Clicks the last control whose name starts with `start`.
    #[track_caller]
    pub fn click_starting(&mut self, start: &str) {
        self.expect(&[start]);
        let name = self.texts().into_iter().rfind(|text| text.starts_with(start)).expect("a name with that start");
        self.click(&name);
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    pub fn ctrl(&mut self, key: Key) {
        self.press(Modifiers::COMMAND, key);
    }

    pub fn type_text(&mut self, text: &str) {
        self.harness.event(egui::Event::Text(text.to_owned()));
        self.settle();
    }

    #[track_caller]
    pub fn fill(&mut self, field: &str, text: &str) {
        self.control(field).focus();
        self.settle();
        self.ctrl(Key::A);
        self.type_text(text);
    }

    pub fn enter_path(&mut self, path: impl AsRef<Path>) {
        self.fill("Path", path.as_ref().to_str().unwrap());
        self.key(Key::Enter);
    }

    /// What a key press puts on the clipboard.
    pub fn copied_by(&mut self, modifiers: Modifiers, key: Key) -> String {
        let press = egui::Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers };
        self.harness.input_mut().events.push(press);
        self.harness.step();
        let copied = self.harness.output().platform_output.commands.iter().find_map(|command| match command {
            OutputCommand::CopyText(text) => Some(text.clone()),
            _ => None,
        });
        copied.expect("something was copied")
    }
}
