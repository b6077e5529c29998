//! What the user waits for in the whole window: from a key press until its result is in a frame, ready to rasterise.
//!
//! `OPSCOPE_BENCH_MODEL` names a model to time in place of the healthy sample.

use std::path::PathBuf;
use std::sync::mpsc;

use std::time::Duration;

use divan::Bencher;
use eframe::App as _;
use egui::{Event, Key, Modifiers};
use opscope::ui::{App, Desktop, Launch};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FRAME: Duration = Duration::from_millis(16);

fn main() {
    divan::main();
}

struct Window {
    context: egui::Context,
    app: App,
    /// Requests for a frame.
    wakes: mpsc::Receiver<()>,
}

impl Window {
    fn open(unfold: bool) -> Self {
        let model = std::env::var_os("OPSCOPE_BENCH_MODEL").map_or("assets/samples/healthy.onnx".into(), PathBuf::from);
        let context = egui::Context::default();
        let (wake, wakes) = mpsc::channel();
        context.set_request_repaint_callback(move |request| {
            if request.delay.is_zero() {
                wake.send(()).ok();
            }
        });
        let app = App::new(&context, Launch { model: Some(model), unfold, ..Launch::default() }, Desktop::default());
        let mut window = Self { context, app, wakes };
        window.send(Event::PointerMoved(egui::pos2(700.0, 500.0)));
        window
    }

    /// Opens it, and presses Ctrl and a key.
    fn after(unfold: bool, key: Key) -> Self {
        let mut window = Self::open(unfold);
        window.send(Event::Key {
            key,
            physical_key: None,
            pressed: true,
            repeat: false,
            modifiers: Modifiers::COMMAND,
        });
        window.send(Event::PointerGone);
        window
    }

    fn frame(&mut self, event: Option<Event>) {
        let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1600.0, 1000.0)));
        let input = egui::RawInput { screen_rect, events: Vec::from_iter(event), ..Default::default() };
        let mut frame = eframe::Frame::_new_kittest();
        let mut output = self.context.run_ui(input, |ui| {
            self.app.logic(ui.ctx(), &mut frame);
            self.app.ui(ui, &mut frame);
        });
        output.textures_delta.clear();
        divan::black_box(self.context.tessellate(output.shapes, output.pixels_per_point));
    }

    /// Runs frames until all the work that an event starts is done.
    fn send(&mut self, event: Event) {
        self.send_and_wait(event, App::is_busy);
    }

    fn send_and_wait(&mut self, event: Event, is_pending: fn(&App) -> bool) {
        self.frame(Some(event));
        while is_pending(&self.app) {
            self.wakes.recv_timeout(FRAME).ok();
            self.wakes.try_iter().for_each(drop);
            self.frame(None);
        }
    }
}

/// The first input's first size, until shapes and findings are drawn. One digit fits the old layout, and nine do not.
#[divan::bench(args = ["4", "123456789"], consts = [false, true], sample_count = 15, sample_size = 1)]
fn edit_a_size<const UNFOLD: bool>(bencher: Bencher, size: &str) {
    let windows = bencher.with_inputs(|| Window::after(UNFOLD, Key::I));
    windows.bench_local_refs(|window| window.send_and_wait(Event::Text(size.into()), App::is_working));
}

#[divan::bench(args = ["m", "matmul 16"], sample_count = 7, sample_size = 1)]
fn search(bencher: Bencher, query: &str) {
    let windows = bencher.with_inputs(|| Window::after(true, Key::F));
    windows.bench_local_refs(|window| window.send(Event::Text(query.into())));
}

/// One frame, unfolded, with the cost table open.
#[divan::bench(sample_count = 200, sample_size = 1)]
fn zoom(bencher: Bencher) {
    let mut window = Window::after(true, Key::Num3);
    window.send(Event::PointerMoved(egui::pos2(700.0, 300.0)));
    bencher.bench_local(|| window.frame(Some(Event::Zoom(0.96))));
}
